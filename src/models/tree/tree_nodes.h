#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/fields.h"

namespace modelkeep {

/// How a split looks at a value.
struct SplitSettings {
  explicit SplitSettings(Fields& fields);

  bool strict;  ///< Left if below the threshold, not at it.
  bool float32_inputs;
  bool allow_infinite;
  bool six_decimals;
};

/// The flat arrays of an ensemble, checked to form trees. They point into the model's Record.
struct TreeNodes {
  explicit TreeNodes(Fields& fields);

  [[nodiscard]] std::size_t size() const { return feature.size(); }
  [[nodiscard]] bool is_leaf(std::size_t node) const { return feature[node] < 0; }

  /// A node's part of `category_values` or `category_children`.
  template <class T>
  [[nodiscard]] std::span<const T> categories_of(std::size_t node, std::span<const T> all) const {
    if (category_offsets.empty()) return {};
    return all.first(static_cast<std::size_t>(category_offsets[node + 1]))
        .subspan(static_cast<std::size_t>(category_offsets[node]));
  }
  [[nodiscard]] bool is_categorical(std::size_t node) const {
    return !categories_of(node, category_values).empty();
  }

  /// A category as it is compared: with `six_decimals`, -0 sorts just below 0.
  [[nodiscard]] double category_key(double value) const;

  /// The edges from its root to each leaf.
  [[nodiscard]] std::vector<std::int32_t> leaf_depths() const;

  SplitSettings settings;
  std::size_t feature_count;
  std::span<const std::int32_t> roots;
  std::span<const std::int32_t> feature;
  std::span<const double> threshold;
  std::span<const std::int32_t> left;
  std::span<const std::int32_t> right;
  std::span<const bool> missing_left;  ///< Empty if NaN is an error.
  std::span<const std::int32_t> category_offsets;
  std::span<const double> category_values;
  std::span<const std::int32_t> category_children;
  std::size_t leaf_count = 0;
};

}  // namespace modelkeep
