#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "models/tree/tree_nodes.h"

namespace modelkeep {

/// Leaves that each answer with a linear function of some of the row's features.
struct LinearLeaves {
  LinearLeaves(Fields& fields, const TreeNodes& nodes);

  /// Empty if one of the leaf's features is missing from the row.
  [[nodiscard]] std::optional<double> value(std::size_t leaf, const RowBlock& block, std::size_t row) const;

  SplitSettings settings;
  const double* intercepts;
  std::span<const std::int32_t> features;
  std::span<const std::int32_t> offsets;
  const double* weights;
};

/// What the leaves of an ensemble hold, and the sums to which they are added. Leaves are numbered in node
/// order.
struct TreeLeaves {
  /// Reads and checks the fields of the leaves of `nodes`.
  static TreeLeaves read(Fields& fields, const TreeNodes& nodes);

  [[nodiscard]] std::size_t outputs() const { return output_axis.value_or(1); }
  /// The first of the `width` sums that `tree` adds to.
  [[nodiscard]] std::size_t first_output(std::size_t tree) const {
    return tree_outputs.empty() ? 0 : static_cast<std::size_t>(tree_outputs[tree]);
  }

  /// Adds to `sums`, which is [rows, outputs], the leaf of `tree` that each row of `block` has `reached`.
  void add(std::size_t tree, const std::uint32_t* reached, const RowBlock& block, double* sums) const;

  const double* values = nullptr;  ///< Row-major [leaves, width].
  std::size_t trees = 0;           ///< How many trees are added, from the first on.
  std::size_t width = 1;
  /// The number of sums for a row, if answers have an axis for them.
  std::optional<std::size_t> output_axis = {};
  /// For each tree, the output that it adds to, as when boosting grows one tree for each class. Empty if
  /// every tree adds to all the outputs.
  std::span<const std::int32_t> tree_outputs = {};
  bool float32_sums = false;
  /// If given, `values` is used only for rows that these have no value for.
  std::optional<LinearLeaves> linear = {};
};

}  // namespace modelkeep
