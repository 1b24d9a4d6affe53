#pragma once

#include <cstdint>

#include "core/work_scope.h"

namespace modelkeep::shards {

/// While it lives, progress within one shard reaches the caller as progress through the whole model.
class ShardProgress {
 public:
  /// The shard has `size` of the model's `total` bytes, and `before` of them are done.
  ShardProgress(std::uint64_t before, std::uint64_t size, std::uint64_t total)
      : options_{
            .on_progress =
                [=, outer = WorkScope::setting(&WorkOptions::on_progress)](std::uint64_t done,
                                                                           std::uint64_t of) {
                  if (outer == nullptr) return;
                  const double share = done < of ? static_cast<double>(done) / static_cast<double>(of) : 1;
                  (*outer)(before + static_cast<std::uint64_t>(share * static_cast<double>(size)), total);
                }},
        scope_(options_) {}

 private:
  WorkOptions options_;
  WorkScope scope_;
};

}  // namespace modelkeep::shards
