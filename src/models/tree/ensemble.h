#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/lazy.h"
#include "models/classical/blocks.h"
#include "models/tree/walk_builder.h"

namespace modelkeep {

/// The values that the leaves hold, and the outputs to which they are added.
struct LeafValues {
  const double* values = nullptr;  ///< Row-major [leaves, width]. Leaves are numbered in node order.
  std::size_t width = 1;
  std::size_t outputs = 1;  ///< The number of results for a row.
  /// For each tree, the output that it adds to, as when boosting grows one tree for each class. Empty if
  /// every tree adds to all the outputs.
  std::span<const std::int32_t> tree_outputs = {};
};

/// What every tree kind shares: it sends rows down all the trees and adds up the leaves that they reach. What
/// the leaves hold, and what the sum means, is up to the kind.
class Ensemble {
 public:
  /// Builds a tree kind's `learned` list (see Fittable): the fields of the nodes, followed by `names`.
  template <class... Names>
  static constexpr auto learned_with(Names... names) {
    return std::array{
        "feature_count", "roots",        "feature",          "threshold",       "left",
        "right",         "missing_left", "category_offsets", "category_values", "category_children",
        names...};
  }

  explicit Ensemble(Fields& fields) : nodes_(fields) {}

  [[nodiscard]] const TreeNodes& nodes() const { return nodes_; }
  [[nodiscard]] BlockPlan plan() const;

  /// Adds to `out` the values of the leaf that each row reaches in each tree. Trees are added in their stored
  /// order, so the rounding of a sum never depends on the batch.
  void add_leaves(const RowBlock& block, const LeafValues& leaves, double* out) const;

 private:
  /// Copies the block, with an extra column for each of `features`; see WalkableTrees::rounded_features.
  [[nodiscard]] Scratch<double> with_category_keys(const RowBlock& block,
                                                   std::span<const std::int32_t> features) const;

  TreeNodes nodes_;
  Lazy<WalkableTrees> walkable_;
};

}  // namespace modelkeep
