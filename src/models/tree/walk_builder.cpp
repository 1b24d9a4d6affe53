#include "models/tree/walk_builder.h"

#include <algorithm>

#include "core/numbers.h"
#include "models/tree/binary_split.h"

namespace modelkeep {
namespace {

using kernels::WalkNode;

/// Translates the nodes from last to first. Children are stored after their parent, so they are ready by the
/// time that the parent needs them, and deep trees need no recursion.
class WalkBuilder {
 public:
  explicit WalkBuilder(const TreeNodes& nodes) : nodes_(nodes), subtrees_(nodes.size()) {}

  WalkableTrees run() && {
    find_rounded_features();
    result_.forest.pairs.reserve((nodes_.size() + nodes_.roots.size()) / 2);
    auto leaves = static_cast<std::uint32_t>(nodes_.leaf_count);
    for (std::size_t node = nodes_.size(); node-- > 0;) {
      if (nodes_.is_leaf(node)) {
        subtrees_[node].node = WalkNode::leaf(--leaves);
      } else {
        subtrees_[node] = read_binary_split(nodes_, node, split_) ? binary() : categorical(node);
      }
    }
    for (const std::int32_t root : nodes_.roots) {
      const Subtree& tree = subtrees_[static_cast<std::size_t>(root)];
      result_.forest.trees.push_back({result_.forest.place(tree.node, {}), tree.depth});
    }
    return std::move(result_);
  }

 private:
  /// A translated node. Its children are in the forest already, but the node itself is only stored when a
  /// parent places it beside a sibling. A categorical split may place the same node several times.
  struct Subtree {
    WalkNode node;
    std::uint32_t depth = 0;
  };

  /// One of a sorted list of ranges. Values above the previous range's threshold, and at most this one's, go
  /// to `child`.
  struct Interval {
    double threshold;
    std::size_t child;
  };

  void find_rounded_features() {
    std::vector<std::int32_t>& features = result_.rounded_features;
    for (std::size_t node = 0; node < nodes_.size() && nodes_.settings.six_decimals; ++node) {
      if (nodes_.is_categorical(node)) features.push_back(nodes_.feature[node]);
    }
    std::ranges::sort(features);
    features.erase(std::unique(features.begin(), features.end()), features.end());
  }

  Subtree binary() {
    // A split with no cuts still needs a node, to send NaN its way.
    if (split_.cuts.empty()) split_.cuts.push_back(infinity);
    intervals_.clear();
    const auto next_child = [&] { return intervals_.size() % 2 == 0 ? split_.first : split_.second; };
    for (const double cut : split_.cuts) intervals_.push_back({cut, next_child()});
    intervals_.push_back({infinity, next_child()});
    return search(split_.feature, intervals_, &intervals_[split_.missing_second ? 1 : 0]);
  }

  Subtree categorical(std::size_t node) {
    const auto values = nodes_.categories_of(node, nodes_.category_values);
    const auto children = nodes_.categories_of(node, nodes_.category_children);
    std::vector<Interval> listed;
    for (std::size_t i = 0; i < values.size(); ++i)
      listed.push_back({nodes_.category_key(values[i]), static_cast<std::size_t>(children[i])});
    std::ranges::sort(listed, {}, &Interval::threshold);

    // Each category is a range of one value. The gaps between them go left, as every unlisted value does.
    const auto left = static_cast<std::size_t>(nodes_.left[node]);
    intervals_.clear();
    for (const Interval& category : listed) {
      intervals_.push_back({just_below(category.threshold), left});
      intervals_.push_back(category);
    }
    intervals_.push_back({infinity, left});
    if (nodes_.settings.float32_inputs && !nodes_.settings.six_decimals) {
      for (Interval& interval : intervals_) interval.threshold = before_rounding(interval.threshold);
    }

    const auto rounded = std::ranges::lower_bound(result_.rounded_features, nodes_.feature[node]);
    const std::size_t key_column =
        nodes_.feature_count + static_cast<std::size_t>(rounded - result_.rounded_features.begin());
    return search(nodes_.settings.six_decimals ? key_column : static_cast<std::size_t>(nodes_.feature[node]),
                  intervals_, &intervals_.back());
  }

  /// Builds a balanced tree of splits that finds the range in which row[column] lies, and sends NaN to the
  /// range `missing`.
  Subtree search(std::size_t column, std::span<const Interval> intervals, const Interval* missing) {
    if (intervals.size() == 1) return subtrees_[intervals.front().child];
    const std::size_t half = intervals.size() / 2;
    const Subtree first = search(column, intervals.first(half), missing);
    const Subtree second = search(column, intervals.subspan(half), missing);
    return {{.threshold = intervals[half - 1].threshold,
             .feature = static_cast<std::uint32_t>(column),
             .next = result_.forest.place(first.node, second.node),
             .missing_first = missing < &intervals[half]},
            std::max(first.depth, second.depth) + 1};
  }

  const TreeNodes& nodes_;
  std::vector<Subtree> subtrees_;
  BinarySplit split_;
  std::vector<Interval> intervals_;
  WalkableTrees result_;
};

}  // namespace

WalkableTrees build_walk(const TreeNodes& nodes) { return WalkBuilder(nodes).run(); }

}  // namespace modelkeep
