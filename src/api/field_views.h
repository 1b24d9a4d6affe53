#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "api/statistics.h"
#include "formats/contents.h"

namespace modelkeep {

/// How much to tell of each tensor. With `shapes` no unread tensor is read, and with `statistics` all are.
enum class Detail : std::uint8_t { shapes, small_values, statistics };

/// The fields as a tree for a terminal, a line for each.
[[nodiscard]] std::string field_tree(const Contents& contents, Detail detail);
/// The fields with each tensor replaced by a record that describes it.
[[nodiscard]] Record field_summaries(const Contents& contents, Detail detail);

/// Reads each tensor in turn. One that holds no numbers has no statistics.
void visit_statistics(
    const Contents& contents,
    FunctionRef<void(const std::string& path, const TensorRef&, const std::optional<Statistics>&)> visit);
/// One line, with the histogram in block characters.
[[nodiscard]] std::string statistics_text(const Statistics& statistics);

/// What all the tensors add up to.
struct Totals {
  std::uint64_t tensors = 0;
  std::uint64_t values = 0;
  /// Of their numbers or characters.
  std::uint64_t bytes = 0;
};

[[nodiscard]] Totals totals_of(const Contents& contents);

/// "312 B", "1.5 MiB".
[[nodiscard]] std::string size_text(std::uint64_t bytes);

}  // namespace modelkeep
