// Reads and writes the nodes of a DecisionTree. A node is its own fields, then an optional left child, an
// optional right child and an optional map from category to child, each child nested in full. A tree can be
// far deeper than the call stack allows, so `walk` keeps its own stack of what is still to come, and
// NodeReader and NodeWriter each supply the steps for their direction.

#include <fmt/format.h>

#include <bit>
#include <map>
#include <utility>

#include "core/text.h"
#include "formats/rustyml/postcard.h"
#include "formats/rustyml/shared_members.h"
#include "formats/rustyml/tree_wires.h"

namespace modelkeep::rustyml {
namespace {

constexpr std::size_t split_variant = 0;
constexpr std::size_t leaf_variant = 1;

/// What follows a node's own fields, in file order. `entry` is a key and a child in the map `children`.
enum class Slot : std::uint8_t { left, right, children, entry };

struct Pending {
  std::size_t node;
  Slot slot;
  /// For an entry: its position in the category arrays.
  std::size_t entry = 0;
};

/// The walk that reading and writing share. `side.node(i)` handles node i's own fields. `side.slot` handles
/// an Option's tag or an entry's key, and gives the child that then follows, or `no_node`.
template <class Side>
void walk(Side& side, std::int32_t root) {
  std::vector<Pending> pending;
  for (std::int32_t next = root; next != no_node || !pending.empty();) {
    if (next != no_node) {
      const auto node = static_cast<std::size_t>(next);
      side.node(node);
      const auto [first, end] = side.entries(node);
      for (std::size_t entry = end; entry > first; --entry) pending.push_back({node, Slot::entry, entry - 1});
      for (const Slot slot : {Slot::children, Slot::right, Slot::left}) pending.push_back({node, slot});
    }
    const Pending step = pending.back();
    pending.pop_back();
    next = side.slot(step);
  }
}

class NodeReader {
 public:
  explicit NodeReader(ByteReader& in) : in_(&in) { nodes_.start_tree(); }

  void node(std::size_t index) {
    is_split_.push_back(postcard::read_variant(*in_, "node_type", 2) == split_variant);
    if (!is_split_.back()) {
      read_leaf();
    } else {
      nodes_.add_split(splits_.read(*in_));
      if (postcard::read_option(*in_, "categories")) read_categories(index);
    }
    offsets_.push_back(static_cast<std::int32_t>(order_.size()));
  }

  [[nodiscard]] std::pair<std::size_t, std::size_t> entries(std::size_t node) const {
    return {offsets_[node], offsets_[node + 1]};
  }

  std::int32_t slot(const Pending& step) {
    const auto [first, end] = entries(step.node);
    const bool is_split = is_split_[step.node];
    const auto parent = static_cast<TreeBuilder::Node>(step.node);
    switch (step.slot) {
      case Slot::left:
        if (!expect_option("left", is_split)) return no_node;
        nodes_.set_left(parent, nodes_.next());
        return nodes_.next();
      case Slot::right:
        if (!expect_option("right", is_split && first == end)) return no_node;
        nodes_.set_right(parent, nodes_.next());
        return nodes_.next();
      case Slot::children:
        if (expect_option("children", first != end)) expect_entry_count(end - first);
        return no_node;
      case Slot::entry: break;
    }
    read_entry_key(step, first);
    return children_[step.entry] = nodes_.next();
  }

  Record finish() && {
    const std::size_t width = class_count_.value_or(0);
    Record tree = splits_.finish(std::move(nodes_));
    const Tensor leaves(std::move(leaf_values_));
    tree.set("leaf_values", width == 0 ? leaves : leaves.reshaped({leaves.size() / width, width}));
    if (width > 0) tree.set("tie", last_wins_ ? "last" : "first");
    if (order_.empty()) return tree;
    tree.set("category_offsets", Tensor(std::move(offsets_)))
        .set("category_values", Tensor(std::move(values_)));
    tree.set("category_children", Tensor(std::move(children_))).set("category_match", "six_decimals");
    return tree.set("category_order", Tensor(std::move(order_)));
  }

 private:
  bool expect_option(std::string_view field, bool expected) {
    if (postcard::read_option(*in_, field) != expected) {
      in_->fail(field, in_->offset() - 1,
                expected ? "expected a value in this node, found none"
                         : "expected none in this node, found a value");
    }
    return expected;
  }

  void expect_entry_count(std::size_t expected) {
    const std::size_t start = in_->offset();
    const std::uint64_t found = postcard::read_varint(*in_, "children");
    if (found != expected)
      in_->fail("children", start,
                fmt::format("expected {}, one for each category, found {}", expected, found));
  }

  void read_leaf() {
    nodes_.add_leaf();
    const std::size_t start = in_->offset();
    const auto value = in_->read<double>("value");
    const bool has_class =
        class_count_ ? expect_option("class", *class_count_ > 0) : postcard::read_option(*in_, "class");
    const std::uint64_t label = has_class ? postcard::read_varint(*in_, "class") : 0;
    if (!expect_option("probabilities", has_class)) {
      class_count_ = 0;
      leaf_values_.push_back(value);
      return;
    }
    const std::span<const double> shares = read_probabilities();
    first_wins_ = first_wins_ && label == winning_class(shares, false);
    last_wins_ = last_wins_ && label == winning_class(shares, true);
    if ((!first_wins_ && !last_wins_) || Value(value) != Value(static_cast<double>(label))) {
      in_->fail("value", start,
                fmt::format("expected the most probable class, {}, found value {} and class {}",
                            winning_class(shares, true), value, label));
    }
  }

  std::span<const double> read_probabilities() {
    const std::size_t start = in_->offset();
    const std::size_t size = postcard::read_count(*in_, "probabilities", sizeof(double));
    if (size == 0 || size != class_count_.value_or(size)) {
      in_->fail("probabilities", start,
                fmt::format("expected one for each class, as many in every leaf, found {}", size));
    }
    class_count_ = size;
    for (std::size_t i = 0; i < size; ++i) leaf_values_.push_back(in_->read<double>("probabilities"));
    return std::span(leaf_values_).last(size);
  }

  double read_key(std::string_view field) {
    const std::size_t start = in_->offset();
    const std::string key = postcard::read_string(*in_, field);
    const std::optional<double> value = parse_category_key(key);
    if (!value) in_->fail(field, start, expected_found("a number as Rust prints it", in_quotes(key)));
    return *value;
  }

  void read_categories(std::size_t node) {
    const std::size_t start = in_->offset();
    const std::size_t size = postcard::read_count(*in_, "categories", 2);
    if (size == 0 || !std::in_range<std::int32_t>(order_.size() + size)) {
      in_->fail("categories", start,
                fmt::format("expected at least one, and fewer than 2^31 in the tree, found {}", size));
    }
    for (std::size_t i = 0; i < size; ++i) {
      const std::size_t key_start = in_->offset();
      if (!unmatched_.try_emplace({node, std::bit_cast<std::uint64_t>(read_key("categories"))}, order_.size())
               .second) {
        in_->fail("categories", key_start, "expected distinct categories, found one twice");
      }
      order_.push_back(0);
    }
    values_.resize(order_.size());
    children_.resize(order_.size());
  }

  void read_entry_key(const Pending& step, std::size_t first) {
    const std::size_t start = in_->offset();
    const double value = values_[step.entry] = read_key("children");
    const auto listed = unmatched_.extract({step.node, std::bit_cast<std::uint64_t>(value)});
    if (listed.empty())
      in_->fail("children", start, expected_found("each of the node's categories once", category_key(value)));
    order_[listed.mapped()] = static_cast<std::int64_t>(step.entry - first);
  }

  ByteReader* in_;
  TreeBuilder nodes_;
  SplitReader splits_;
  std::vector<bool> is_split_;
  std::vector<double> leaf_values_;
  /// Empty until the first leaf has been read, and 0 in a regression tree.
  std::optional<std::size_t> class_count_;
  /// Which rules for ties agree with the class of every leaf so far. RustyML's fit picks the last of equally
  /// probable classes, but a tree that was imported from scikit-learn picks the first.
  bool first_wins_ = true;
  bool last_wins_ = true;
  std::vector<std::int32_t> offsets_ = {0};
  std::vector<double> values_;
  std::vector<std::int32_t> children_;
  std::vector<std::int64_t> order_;
  /// A split lists its categories twice: once by themselves, and later as the keys of its map. These are the
  /// ones whose key has not come yet, from the node and the category's bits to the position in `order_`.
  std::map<std::pair<std::size_t, std::uint64_t>, std::size_t> unmatched_;
};

template <class T>
std::span<const T> values_or_none(const Record& tree, std::string_view name) {
  return tree.contains(name) ? tree.at(name).tensor().values<T>() : std::span<const T>();
}

class NodeWriter {
 public:
  NodeWriter(ByteWriter& out, const Record& tree)
      : out_(&out),
        nodes_(tree),
        leaf_values_(tree.at("leaf_values").tensor()),
        is_classifier_(tree.contains("tie")),
        last_wins_(is_classifier_ && tree.at("tie").text() == "last"),
        offsets_(values_or_none<std::int32_t>(tree, "category_offsets")),
        values_(values_or_none<double>(tree, "category_values")),
        children_(values_or_none<std::int32_t>(tree, "category_children")),
        order_(origin_integers(tree, "category_order")) {}

  [[nodiscard]] std::int32_t root() const { return nodes_.roots[0]; }

  void node(std::size_t node) {
    postcard::write_varint(*out_, nodes_.is_leaf(node) ? leaf_variant : split_variant);
    if (nodes_.is_leaf(node)) {
      write_leaf(nodes_.leaf_row[node]);
      return;
    }
    nodes_.write_split(*out_, node);
    const auto [first, end] = entries(node);
    if (!write_length("categories", end - first)) return;
    const auto stored =
        order_.size() == values_.size() ? order_.subspan(first, end - first) : order_.first(0);
    for (const std::size_t position : order_or_identity(stored, end - first)) write_key(first + position);
  }

  [[nodiscard]] std::pair<std::size_t, std::size_t> entries(std::size_t node) const {
    if (offsets_.empty() || nodes_.is_leaf(node)) return {0, 0};
    return {offsets_[node], offsets_[node + 1]};
  }

  std::int32_t slot(const Pending& step) {
    if (step.slot == Slot::entry) {
      write_key(step.entry);
      return children_[step.entry];
    }
    if (step.slot == Slot::children) {
      const auto [first, end] = entries(step.node);
      write_length("children", end - first);
      return no_node;
    }
    const std::int32_t child = (step.slot == Slot::left ? nodes_.left : nodes_.right)[step.node];
    out_->flag("child", child != no_node);
    return child;
  }

 private:
  /// Starts an optional collection, which is None when empty.
  bool write_length(std::string_view field, std::size_t length) {
    out_->flag(field, length > 0);
    if (length > 0) postcard::write_varint(*out_, length);
    return length > 0;
  }

  void write_key(std::size_t entry) {
    postcard::write_string(*out_, "categories", category_key(values_[entry]));
  }

  void write_leaf(std::size_t row) {
    const std::size_t width = leaf_values_.size() / leaf_values_.shape()[0];
    const auto values = leaf_values_.values<double>().subspan(row * width, width);
    const std::size_t label = winning_class(values, last_wins_);
    out_->write(is_classifier_ ? static_cast<double>(label) : values[0]);
    out_->flag("class", is_classifier_);
    if (is_classifier_) postcard::write_varint(*out_, label);
    if (write_length("probabilities", is_classifier_ ? width : 0)) out_->put(std::as_bytes(values));
  }

  ByteWriter* out_;
  NodeView nodes_;
  Tensor leaf_values_;
  bool is_classifier_;
  bool last_wins_;
  std::span<const std::int32_t> offsets_;
  std::span<const double> values_;
  std::span<const std::int32_t> children_;
  std::span<const std::int64_t> order_;
};

class DecisionNodes final : public Wire {
 public:
  Value read(Attempt& attempt, std::string_view name) const override {
    const auto inside = attempt.in.enter(name);
    NodeReader reader(attempt.in);
    walk(reader, 0);
    return std::move(reader).finish();
  }

  void write(ByteWriter& out, std::string_view /*name*/, const Value& value) const override {
    NodeWriter writer(out, value.record());
    walk(writer, writer.root());
  }
};

}  // namespace

std::size_t winning_class(std::span<const double> shares, bool last_wins) {
  std::size_t best = 0;
  for (std::size_t i = 1; i < shares.size(); ++i) {
    if (shares[i] > shares[best] || (last_wins && shares[i] == shares[best])) best = i;
  }
  return best;
}

WirePtr decision_nodes() { return std::make_shared<DecisionNodes>(); }

}  // namespace modelkeep::rustyml
