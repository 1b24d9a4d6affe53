#include "models/tree/tree_engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "models/classical/learned.h"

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

RoundsInUse::RoundsInUse(Fields& fields, std::size_t stored_trees) {
  const Tensor* stored_ends = fields.optional_tensor("round_ends", DType::i32, {any_extent});
  if (stored_ends == nullptr) {
    rounds = trees = fields.count("rounds", 0, stored_trees, stored_trees);
    return;
  }
  const auto ends = stored_ends->values<std::int32_t>();
  std::int32_t last = 0;
  for (std::size_t round = 0; round < ends.size(); last = ends[round++]) {
    if (ends[round] < last) refuse_element(fields, "round_ends", round, fmt::format("at least {}", last));
  }
  if (std::cmp_not_equal(last, stored_trees))
    fields.fail("round_ends",
                fmt::format("expected the rounds to end at tree {}, found {}", stored_trees, last));
  rounds = fields.count("rounds", 0, ends.size(), ends.size());
  trees = rounds == 0 ? 0 : static_cast<std::size_t>(ends[rounds - 1]);
}

}  // namespace modelkeep
