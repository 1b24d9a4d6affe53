#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/rustyml/wire.h"
#include "models/tree/tree_builder.h"

/// RustyML nests its trees' nodes in pre-order. These wires turn them into the flat arrays of the tree
/// kinds, in a record under the kinds' own field names, and back. Neither direction recurses.
namespace modelkeep::rustyml {

/// A DecisionTree's root `Node`. The record also has `category_order`: for each categorical split, the
/// positions of its list of categories among the entries of its map.
WirePtr decision_nodes();
/// `Vec<IsolationTree>`.
WirePtr isolation_trees();

/// Throws InvalidInput if a split that was read uses a feature beyond `feature_count`.
void check_split_features(const Record& trees, std::uint64_t feature_count, std::string_view name);
/// Copies the arrays that were read into a model's fields.
void copy_tree_fields(const Record& trees, Record& fields);

/// A category as Rust prints an f64: the shortest digits that read back, and never an exponent.
[[nodiscard]] std::string category_key(double value);
/// The reverse. Empty for text that Rust would not have printed.
[[nodiscard]] std::optional<double> parse_category_key(std::string_view key);

/// The position of the largest share.
[[nodiscard]] std::size_t winning_class(std::span<const double> shares, bool last_wins);

inline constexpr TreeBuilder::Node no_node = TreeBuilder::no_node;

/// Reads the splits of decision trees and isolation trees. The file states the number of features only after
/// the trees, so this keeps the largest index for `check_split_features`.
class SplitReader {
 public:
  /// Reads a feature and a threshold.
  SplitTest read(ByteReader& in);
  /// The fields of the trees, with the largest index among them.
  [[nodiscard]] Record finish(TreeBuilder trees) const;

 private:
  std::uint64_t largest_feature_ = 0;
  std::size_t largest_feature_offset_ = 0;
};

/// The nodes of a model that passed its validation, while they are written.
struct NodeView {
  explicit NodeView(const Record& trees);

  [[nodiscard]] bool is_leaf(std::size_t node) const { return feature[node] < 0; }
  void write_split(ByteWriter& out, std::size_t node) const;

  std::span<const std::int32_t> roots;
  std::span<const std::int32_t> feature;
  std::span<const double> threshold;
  std::span<const std::int32_t> left;
  std::span<const std::int32_t> right;
  /// For each leaf, how many leaves come before it.
  std::vector<std::size_t> leaf_row;
};

}  // namespace modelkeep::rustyml
