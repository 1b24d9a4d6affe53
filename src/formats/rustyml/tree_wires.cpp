#include "formats/rustyml/tree_wires.h"

#include <fmt/core.h>

#include <cmath>
#include <limits>
#include <utility>

#include "formats/rustyml/postcard.h"

namespace modelkeep::rustyml {
namespace {

constexpr std::int32_t max_index = std::numeric_limits<std::int32_t>::max();

class IsolationTrees final : public Wire {
 public:
  Value read(Attempt& attempt, std::string_view name) const override {
    ByteReader& in = attempt.in;
    NodeArrays nodes;
    std::vector<std::int64_t> leaf_sizes;
    for (std::size_t trees = postcard::read_count(in, name, 2); nodes.roots.size() < trees;) {
      const auto inside = in.enter(name, nodes.roots.size());
      nodes.roots.push_back(nodes.next());
      read_tree(in, nodes, leaf_sizes);
    }
    return std::move(nodes).finish().set("leaf_sizes", Tensor(std::move(leaf_sizes)));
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

  static void read_tree(ByteReader& in, NodeArrays& nodes, std::vector<std::int64_t>& leaf_sizes) {
    std::vector<std::size_t> lacking_right;
    while (true) {
      if (postcard::read_variant(in, "node", 2) == split_variant) {
        lacking_right.push_back(nodes.feature.size());
        nodes.read_split(in, "node");
        nodes.left.back() = nodes.next();
        continue;
      }
      nodes.add_leaf(in, "node");
      leaf_sizes.push_back(
          static_cast<std::int64_t>(postcard::read_varint(in, "size", postcard::max_u64 / 2)));
      if (lacking_right.empty()) return;
      nodes.right[lacking_right.back()] = nodes.next();
      lacking_right.pop_back();
    }
  }
};

}  // namespace

WirePtr isolation_trees() { return std::make_shared<IsolationTrees>(); }

void NodeArrays::add_leaf(const ByteReader& in, std::string_view name) {
  if (next() == max_index)
    in.fail(name, in.offset(), fmt::format("expected at most {} nodes, found more", max_index));
  append_leaf();
}

std::int32_t NodeArrays::append_leaf() {
  feature.push_back(no_node);
  threshold.push_back(0);
  left.push_back(no_node);
  right.push_back(no_node);
  return next() - 1;
}

void NodeArrays::read_split(ByteReader& in, std::string_view name) {
  add_leaf(in, name);
  const std::size_t start = in.offset();
  const std::uint64_t index = postcard::read_varint(in, "feature", max_index);
  if (index > largest_feature) {
    largest_feature = index;
    largest_feature_offset = start;
  }
  feature.back() = static_cast<std::int32_t>(index);
  const std::size_t threshold_start = in.offset();
  threshold.back() = in.read<double>("threshold");
  if (std::isnan(threshold.back())) in.fail("threshold", threshold_start, "expected a number, found NaN");
}

Record NodeArrays::finish() && {
  return {{"roots", Tensor(std::move(roots))},
          {"feature", Tensor(std::move(feature))},
          {"threshold", Tensor(std::move(threshold))},
          {"left", Tensor(std::move(left))},
          {"right", Tensor(std::move(right))},
          {"largest_feature", List{largest_feature, largest_feature_offset}}};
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
