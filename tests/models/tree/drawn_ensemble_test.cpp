#include "models/tree/drawn_ensemble.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/numbers.h"
#include "modelkeep/model.h"
#include "models/tree/tree_builder.h"

namespace modelkeep::testing {

DrawnEnsemble::DrawnEnsemble(unsigned seed, const EnsembleSize& size) : random_(seed), size_(size) {
  for (std::size_t output = 0; output < outputs_; ++output) baseline_.push_back(draw_real());
  for (std::size_t tree = 0; tree < size.trees; ++tree) {
    trees_.push_back(draw_tree());
    tree_outputs_.push_back(static_cast<std::int32_t>(below(outputs_)));
  }
}

double DrawnEnsemble::draw_number() {
  constexpr std::array awkward{0.0, 1e-36, double{1e-35F}, 0.1,  double{0.1F}, 0.5,
                               1.0, 2.0,   31.0,           32.0, 64.0};
  constexpr std::array huge{double{std::numeric_limits<float>::max()}, 1e300, infinity};
  double number = static_cast<double>(below(size_.thresholds)) * 40 / static_cast<double>(size_.thresholds);
  if (one_in(3)) number = awkward.at(below(awkward.size()));
  // A linear leaf would make NaN of these, and NaNs need not have the same bits.
  if (one_in(20) && !linear_) number = huge.at(below(huge.size()));
  if (one_in(4)) number = -number;
  return one_in(4) ? std::nextafter(number, one_in(2) ? infinity : -infinity) : number;
}

DrawnEnsemble::Node DrawnEnsemble::draw_leaf() {
  Node leaf{.intercept = draw_real()};
  for (std::size_t i = 0; i < (vector_leaves_ ? outputs_ : 1); ++i) leaf.values.push_back(draw_real());
  for (std::size_t i = linear_ ? below(3) : 0; i > 0; --i) {
    leaf.linear_features.push_back(static_cast<std::int32_t>(below(size_.features)));
    leaf.weights.push_back(draw_real());
  }
  return leaf;
}

DrawnEnsemble::Tree DrawnEnsemble::draw_tree() {
  Tree tree{draw_leaf()};
  std::vector<std::size_t> leaves{0};
  const std::size_t wanted = one_in(2) ? size_.most_leaves : 1 + below(size_.most_leaves);
  while (leaves.size() < wanted) {
    std::size_t& chosen = leaves[one_in(3) ? leaves.size() - 1 : below(leaves.size())];
    Node split{.is_leaf = false,
               .feature = below(size_.features),
               .threshold = draw_number(),
               .missing_left = one_in(2),
               .left = tree.size(),
               .right = tree.size() + 1};
    if (has_sets_ && one_in(3)) {
      split.codes.emplace(below(25));
      const std::size_t end = one_in(2) ? 32 : 45;
      for (std::int32_t& code : *split.codes) code = static_cast<std::int32_t>(below(end));
    } else {
      split.zero_is_missing = has_zero_rule_ && one_in(2);
    }
    tree[chosen] = split;
    tree.insert(tree.end(), {draw_leaf(), draw_leaf()});
    chosen = split.left;
    leaves.push_back(split.right);
  }
  return tree;
}

Record DrawnEnsemble::fields() const {
  TreeBuilder builder;
  for (const Tree& tree : trees_) {
    builder.add_tree(tree.size(), [&](std::size_t index) {
      const Node& node = tree[index];
      SourceNode described{
          .left = std::int64_t(node.left), .right = std::int64_t(node.right), .values = node.values};
      if (linear_) described.linear = LinearLeaf{node.intercept, node.linear_features, node.weights};
      if (!node.is_leaf)
        described.test =
            SplitTest{node.feature, node.threshold, node.codes, node.missing_left, node.zero_is_missing};
      return described;
    });
  }
  Record fields = std::move(builder).finish();
  fields.set("feature_count", size_.features).set("aggregation", "sum").set("allow_infinite", true);
  fields.set("comparison", strict_ ? "<" : "<=").set("float32_inputs", float32_inputs_);
  fields.set("sum_precision", float32_sums_ ? "f32" : "f64").set("zero_within", zero_within_);
  fields.set("code_rounding", toward_zero_ ? "toward_zero" : "down");
  fields.set("code_outside_set", outside_is_missing_ ? "missing" : "unlisted");
  fields.set("baseline", baseline_).set("baseline_last", baseline_last_).set("rounds", rounds_);
  if (missing_value_) fields.set("missing_value", *missing_value_);
  if (!vector_leaves_) fields.set("tree_outputs", tree_outputs_);
  return fields;
}

std::vector<double> DrawnEnsemble::draw_rows(std::size_t count) {
  std::vector<double> rows(count * size_.features);
  for (double& value : rows) value = one_in(12) ? std::nan("") : draw_number();
  return rows;
}

double DrawnEnsemble::seen(double input) const {
  const auto rounded = [&](double value) {
    return float32_inputs_ ? double{static_cast<float>(value)} : value;
  };
  if (missing_value_ && rounded(input) == rounded(*missing_value_)) return std::nan("");
  return std::abs(rounded(input)) <= zero_within_ ? 0 : rounded(input);
}

bool DrawnEnsemble::goes_left(const Node& node, double value) const {
  if (std::isnan(value) || (node.zero_is_missing && value == 0)) return node.missing_left;
  if (!node.codes) return strict_ ? value < node.threshold : value <= node.threshold;
  const double code = toward_zero_ ? std::trunc(value) : std::floor(value);
  const int words = node.codes->empty() ? 0 : std::ranges::max(*node.codes) / 32 + 1;
  if (outside_is_missing_ && (code < 0 || code >= 32 * words)) return node.missing_left;
  return std::find(node.codes->begin(), node.codes->end(), code) == node.codes->end();
}

double DrawnEnsemble::leaf_value(const Tree& tree, const double* row, std::size_t column) const {
  const Node* node = tree.data();
  while (!node->is_leaf) node = &tree[goes_left(*node, seen(row[node->feature])) ? node->left : node->right];
  double sum = node->intercept;
  for (std::size_t i = 0; i < node->weights.size(); ++i)
    sum += node->weights[i] * seen(row[node->linear_features[i]]);
  return linear_ && !std::isnan(sum) ? sum : node->values[column];
}

std::vector<double> DrawnEnsemble::answers(const std::vector<double>& rows) const {
  const auto add = [&](double a, double b) {
    return float32_sums_ ? double{static_cast<float>(a) + static_cast<float>(b)} : a + b;
  };
  std::vector<double> all;
  for (std::size_t start = 0; start < rows.size(); start += size_.features) {
    for (std::size_t output = 0; output < outputs_; ++output) {
      double sum = add(0, baseline_last_ ? 0 : baseline_[output]);
      for (std::size_t tree = 0; tree < rounds_; ++tree) {
        if (vector_leaves_ || std::cmp_equal(tree_outputs_[tree], output))
          sum = add(sum, leaf_value(trees_[tree], &rows[start], vector_leaves_ ? output : 0));
      }
      all.push_back(baseline_last_ ? add(sum, baseline_[output]) : sum);
    }
  }
  return all;
}

TEST(DrawnEnsembles, AnswerAsTheirRulesSayForDoublesAndFloats) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    DrawnEnsemble drawn(seed, {});
    const Model model("tree_regressor", drawn.fields());
    std::vector<double> rows = drawn.draw_rows(100);
    ASSERT_EQ(model.predict(TensorView(rows, {100, 5})).to_doubles(), drawn.answers(rows)) << seed;
    const std::vector<float> floats(rows.begin(), rows.end());
    rows.assign(floats.begin(), floats.end());
    ASSERT_EQ(model.predict(TensorView(floats, {100, 5})).to_doubles(), drawn.answers(rows)) << seed;
  }
}

}  // namespace modelkeep::testing
