#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/fields.h"
#include "models/classical/blocks.h"

namespace modelkeep {

// The walk addresses its nodes with 32 bits (see WalkPair). A stored node takes up to four addresses there,
// and a listed category up to eight, so these limits keep the total in range.
inline constexpr std::size_t max_tree_nodes = std::size_t{1} << 29;
inline constexpr std::size_t max_listed_values = std::size_t{1} << 27;

/// The settings that say how every split of an ensemble compares a value.
struct SplitSettings {
  explicit SplitSettings(Fields& fields);
  /// Validates the fields that the constructor reads, for an unfitted model.
  static void check_settings(Fields& fields) { [[maybe_unused]] const SplitSettings checked(fields); }

  /// The inputs that the splits take. `missing` is whether they say where NaN goes.
  [[nodiscard]] AcceptedValues accepted_values(bool missing) const;
  /// An input as the trees see it: rounded, then NaN if it is the `missing_value`, and 0 if it is near
  /// enough.
  [[nodiscard]] double adjusted(double input) const;

  bool strict;          ///< A row goes left if x < threshold, rather than if x <= threshold.
  bool float32_inputs;  ///< Inputs are rounded to float32 before they are compared.
  bool allow_infinite;  ///< An infinite input is compared like any other, rather than refused.
  bool six_decimals;    ///< Inputs are rounded to six decimals before they are matched with categories.
  /// An input is cut toward zero, rather than rounded down, to give the code that a set is searched for.
  bool codes_toward_zero;
  bool outside_set_is_missing;  ///< A code that is negative, or at least `set_extent`, goes where NaN does.
  double zero_within;           ///< An input of at most this magnitude counts as 0.
  std::optional<double> missing_value;  ///< An input that equals this counts as NaN.
};

/// The number of bits in the fewest 32-bit words that have a bit for each of these ascending codes.
[[nodiscard]] inline double set_extent(std::span<const std::int32_t> codes) {
  return codes.empty() ? 0 : double{1} + (static_cast<std::uint32_t>(codes.back()) | 31U);
}

/// The stored form of an ensemble: parallel arrays with an entry for each node of every tree, which point
/// into the model's Record. The constructor checks that they form trees, so other code can follow them
/// without checking bounds.
///
/// A leaf has the feature -1. A numeric split sends a row `left` or `right` by its threshold, and a set split
/// by whether it lists the row's category code. A categorical split lists values, each with its own child,
/// and sends every other value `left`.
struct TreeNodes {
  explicit TreeNodes(Fields& fields);

  [[nodiscard]] std::size_t size() const { return feature.size(); }
  [[nodiscard]] bool is_leaf(std::size_t node) const { return feature[node] < 0; }
  [[nodiscard]] AcceptedValues accepted_values() const {
    return settings.accepted_values(!missing_left.empty() || roots.empty());
  }

  /// The entries of `all` that belong to `node`. `all` is `category_values` or `category_children`.
  template <class T>
  [[nodiscard]] std::span<const T> categories_of(std::size_t node, std::span<const T> all) const {
    if (category_offsets.empty()) return {};
    return all.first(static_cast<std::size_t>(category_offsets[node + 1]))
        .subspan(static_cast<std::size_t>(category_offsets[node]));
  }
  [[nodiscard]] bool is_categorical(std::size_t node) const {
    return !categories_of(node, category_values).empty();
  }

  /// The ascending codes that go right, if `node` is a set split.
  [[nodiscard]] std::optional<std::span<const std::int32_t>> set_of(std::size_t node) const;

  /// The number by which a category is sorted and matched. With `six_decimals`, categories match as printed
  /// text does, in which "-0.000000" differs from "0.000000". So -0 gets a key just below 0.
  [[nodiscard]] double category_key(double value) const;

  /// For each node, the number of leaves before it.
  [[nodiscard]] std::vector<std::uint32_t> leaf_numbers() const;
  /// For each leaf, the number of splits above it.
  [[nodiscard]] std::vector<std::int32_t> leaf_depths() const;

  SplitSettings settings;
  std::size_t feature_count;
  std::span<const std::int32_t> roots;
  std::span<const std::int32_t> feature;
  std::span<const double> threshold;
  std::span<const std::int32_t> left;
  std::span<const std::int32_t> right;
  std::span<const bool> missing_left;     ///< Whether NaN goes left. Empty if the model refuses NaN.
  std::span<const bool> zero_is_missing;  ///< Whether 0 goes where NaN does. Empty if it never does.
  std::span<const std::int32_t> set_nodes;
  std::span<const std::int32_t> set_offsets;
  std::span<const std::int32_t> set_codes;
  std::span<const std::int32_t> category_offsets;
  std::span<const double> category_values;
  std::span<const std::int32_t> category_children;
  std::size_t leaf_count = 0;
};

/// Reads the field `name`, which says where each of `groups` groups starts in a list of `count` values, and
/// then where the last one ends.
std::span<const std::int32_t> read_offsets(Fields& fields, std::string_view name, std::size_t groups,
                                           std::size_t count);

}  // namespace modelkeep
