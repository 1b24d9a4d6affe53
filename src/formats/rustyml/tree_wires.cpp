#include "formats/rustyml/tree_wires.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "formats/rustyml/postcard.h"
#include "models/classical/learned.h"

namespace modelkeep::rustyml {
namespace {

class IsolationTrees final : public Wire {
 public:
  Value read(Attempt& attempt, std::string_view name) const override {
    ByteReader& in = attempt.in;
    TreeBuilder nodes;
    SplitReader splits;
    std::vector<std::int64_t> leaf_sizes;
    for (std::size_t trees = postcard::read_count(in, name, 2); nodes.tree_count() < trees;) {
      const auto inside = in.enter(name, nodes.tree_count());
      nodes.start_tree();
      read_tree(in, splits, nodes, leaf_sizes);
    }
    return splits.finish(std::move(nodes)).set("leaf_sizes", Tensor(std::move(leaf_sizes)));
  }

  void check(const Value& value, Extents& extents) const override {
    bind_extent(extents, 't', value.record().at("roots").tensor().size());
  }

  void write(ByteWriter& out, std::string_view /*name*/, const Value& value) const override {
    const NodeView nodes(value.record());
    const auto leaf_sizes = value.record().at("leaf_sizes").tensor().values<std::int64_t>();
    postcard::write_varint(out, nodes.roots.size());
    std::vector<std::int32_t> waiting(nodes.roots.rbegin(), nodes.roots.rend());
    while (!waiting.empty()) {
      const auto node = static_cast<std::size_t>(waiting.back());
      waiting.pop_back();
      postcard::write_varint(out, nodes.is_leaf(node) ? leaf_variant : split_variant);
      if (nodes.is_leaf(node)) {
        postcard::write_varint(out, static_cast<std::uint64_t>(leaf_sizes[nodes.leaf_row[node]]));
      } else {
        nodes.write_split(out, node);
        waiting.insert(waiting.end(), {nodes.right[node], nodes.left[node]});
      }
    }
  }

 private:
  static constexpr std::size_t leaf_variant = 0;
  static constexpr std::size_t split_variant = 1;

  static void read_tree(ByteReader& in, SplitReader& splits, TreeBuilder& nodes,
                        std::vector<std::int64_t>& leaf_sizes) {
    std::vector<TreeBuilder::Node> lacking_right;
    while (true) {
      if (postcard::read_variant(in, "node", 2) == split_variant) {
        lacking_right.push_back(nodes.add_split(splits.read(in)));
        nodes.set_left(lacking_right.back(), nodes.next());
        continue;
      }
      nodes.add_leaf();
      leaf_sizes.push_back(
          static_cast<std::int64_t>(postcard::read_varint(in, "size", postcard::max_u64 / 2)));
      if (lacking_right.empty()) return;
      nodes.set_right(lacking_right.back(), nodes.next());
      lacking_right.pop_back();
    }
  }
};

}  // namespace

WirePtr isolation_trees() { return std::make_shared<IsolationTrees>(); }

SplitTest SplitReader::read(ByteReader& in) {
  const std::size_t start = in.offset();
  const std::uint64_t feature = postcard::read_varint(in, "feature", max_features - 1);
  if (feature > largest_feature_) {
    largest_feature_ = feature;
    largest_feature_offset_ = start;
  }
  const std::size_t threshold_start = in.offset();
  const auto threshold = in.read<double>("threshold");
  if (std::isnan(threshold)) in.fail("threshold", threshold_start, "expected a number, found NaN");
  return {.feature = feature, .threshold = threshold};
}

Record SplitReader::finish(TreeBuilder trees) const {
  return std::move(trees).finish().set("largest_feature", List{largest_feature_, largest_feature_offset_});
}

void check_split_features(const Record& trees, std::uint64_t feature_count, std::string_view name) {
  const List& largest = trees.at("largest_feature").list();
  if (largest[0].unsigned_integer() < feature_count) return;
  throw InvalidInput(
      fmt::format("expected an index below {}, found {}", feature_count, largest[0].unsigned_integer()),
      {.offset = largest[1].unsigned_integer(), .field = join_path(name, "feature")});
}

void copy_tree_fields(const Record& trees, Record& fields) {
  for (const Field& field : trees) {
    if (field.name != "largest_feature" && field.name != "category_order")
      fields.set(field.name, field.value);
  }
}

NodeView::NodeView(const Record& trees)
    : roots(trees.at("roots").tensor().values<std::int32_t>()),
      feature(trees.at("feature").tensor().values<std::int32_t>()),
      threshold(trees.at("threshold").tensor().values<double>()),
      left(trees.at("left").tensor().values<std::int32_t>()),
      right(trees.at("right").tensor().values<std::int32_t>()),
      leaf_row(feature.size()) {
  std::size_t leaves = 0;
  for (std::size_t node = 0; node < feature.size(); ++node) {
    if (is_leaf(node)) leaf_row[node] = leaves++;
  }
}

void NodeView::write_split(ByteWriter& out, std::size_t node) const {
  postcard::write_varint(out, static_cast<std::uint64_t>(feature[node]));
  // Only a categorical split can have NaN here, and it never looks at its threshold.
  out.write(std::isnan(threshold[node]) ? 0.0 : threshold[node]);
}

}  // namespace modelkeep::rustyml
