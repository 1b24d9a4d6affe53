#include "models/tree/walk_builder.h"
#include <algorithm>

#include "core/numbers.h"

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
        subtrees_[node] = nodes_.is_categorical(node) ? categorical(node) : numeric(node);
      }
    }
    for (const std::int32_t root : nodes_.roots) {
      const Subtree& tree = subtree(root);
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
    std::int32_t child;
  };

  [[nodiscard]] const Subtree& subtree(std::int32_t node) const {
    return subtrees_[static_cast<std::size_t>(node)];
  }

  void find_rounded_features() {
    std::vector<std::int32_t>& features = result_.rounded_features;
    for (std::size_t node = 0; node < nodes_.size() && nodes_.settings.six_decimals; ++node) {
      if (nodes_.is_categorical(node)) features.push_back(nodes_.feature[node]);
    }
    std::ranges::sort(features);
    features.erase(std::unique(features.begin(), features.end()), features.end());
  }

  /// Makes the split that sends a row to `first` if row[column] <= threshold, and otherwise to `second`.
  Subtree join(std::size_t column, double threshold, const Subtree& first, const Subtree& second) {
    if (nodes_.settings.float32_inputs && column < nodes_.feature_count)
      threshold = before_rounding(threshold);
    const std::uint32_t next = result_.forest.place(first.node, second.node);
    return {{threshold, static_cast<std::uint32_t>(column), next}, std::max(first.depth, second.depth) + 1};
  }

  Subtree numeric(std::size_t node) {
    const double threshold =
        nodes_.settings.strict ? just_below(nodes_.threshold[node]) : nodes_.threshold[node];
    Subtree tree = join(static_cast<std::size_t>(nodes_.feature[node]), threshold, subtree(nodes_.left[node]),
                        subtree(nodes_.right[node]));
    tree.node.missing_first = !nodes_.missing_left.empty() && nodes_.missing_left[node];
    return tree;
  }

  Subtree categorical(std::size_t node) {
    const auto values = nodes_.categories_of(node, nodes_.category_values);
    const auto children = nodes_.categories_of(node, nodes_.category_children);
    std::vector<Interval> listed;
    for (std::size_t i = 0; i < values.size(); ++i)
      listed.push_back({nodes_.category_key(values[i]), children[i]});
    std::ranges::sort(listed, {}, &Interval::threshold);

    // Each category is a range of one value. The gaps between them go left, as every unlisted value does.
    std::vector<Interval> intervals;
    for (const Interval& category : listed) {
      intervals.push_back({just_below(category.threshold), nodes_.left[node]});
      intervals.push_back(category);
    }
    intervals.push_back({infinity, nodes_.left[node]});  // NaN fails every test, and so ends here too.

    const auto rounded = std::ranges::lower_bound(result_.rounded_features, nodes_.feature[node]);
    const std::size_t key_column =
        nodes_.feature_count + static_cast<std::size_t>(rounded - result_.rounded_features.begin());
    return search(nodes_.settings.six_decimals ? key_column : static_cast<std::size_t>(nodes_.feature[node]),
                  intervals);
  }

  /// Builds a balanced tree of splits that finds the range in which row[column] lies.
  Subtree search(std::size_t column, std::span<const Interval> intervals) {
    if (intervals.size() == 1) return subtree(intervals.front().child);
    const std::size_t half = intervals.size() / 2;
    const Subtree first = search(column, intervals.first(half));
    return join(column, intervals[half - 1].threshold, first, search(column, intervals.subspan(half)));
  }

  const TreeNodes& nodes_;
  std::vector<Subtree> subtrees_;
  WalkableTrees result_;
};

}  // namespace

WalkableTrees build_walk(const TreeNodes& nodes) { return WalkBuilder(nodes).run(); }

}  // namespace modelkeep
