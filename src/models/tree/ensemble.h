#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/lazy.h"
#include "models/classical/blocks.h"
#include "models/tree/walk_builder.h"

namespace modelkeep {

/// What the leaves of an ensemble hold, and where it is added.
struct LeafValues {
  const double* values = nullptr;  ///< `width` for each leaf.
  std::size_t width = 1;
  std::size_t outputs = 1;
  /// For each tree, the first output that it adds to. Empty if that is always 0.
  std::span<const std::int32_t> tree_outputs = {};
};

class Ensemble {
 public:
  /// The learned fields of every tree kind, and then a kind's own.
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

  /// Adds the leaf that each row reaches in each tree to `out`, tree after tree.
  void add_leaves(const RowBlock& block, const LeafValues& leaves, double* out) const;

 private:
  [[nodiscard]] Scratch<double> with_category_keys(const RowBlock& block,
                                                   std::span<const std::int32_t> features) const;

  TreeNodes nodes_;
  Lazy<LoweredTrees> lowered_;
};

}  // namespace modelkeep
