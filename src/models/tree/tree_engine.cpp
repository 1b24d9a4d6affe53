#include "models/tree/tree_engine.h"

#include <algorithm>
#include <utility>

namespace modelkeep {
namespace {

/// The first feature is always among them, so that even trees without a split have one.
std::vector<std::size_t> distinct_features(const std::vector<std::int32_t>& read) {
  std::vector<std::size_t> features = {0};
  for (const std::int32_t feature : read) {
    if (feature > 0) features.push_back(static_cast<std::size_t>(feature));
  }
  std::ranges::sort(features);
  return {features.begin(), std::unique(features.begin(), features.end())};
}

}  // namespace

NarrowedEnsemble::NarrowedEnsemble(std::vector<std::int32_t> read, std::size_t width)
    : features(distinct_features(read), width), renumbered(std::move(read)) {
  const auto kept = features.columns();
  for (std::int32_t& feature : renumbered) {
    if (feature > 0)
      feature = static_cast<std::int32_t>(std::ranges::lower_bound(kept, static_cast<std::size_t>(feature)) -
                                          kept.begin());
  }
}

}  // namespace modelkeep
