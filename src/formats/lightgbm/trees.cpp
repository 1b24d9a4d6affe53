// A tree's block numbers its splits and its leaves apart, and a child c below 0 is the leaf -c - 1. Here the
// leaves are numbered after the splits, so that TreeBuilder sees one list of nodes.

#include "formats/lightgbm/trees.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "core/error_place.h"
#include "core/work_scope.h"
#include "models/tree/tree_builder.h"

namespace modelkeep::lightgbm {
namespace {

// The parts of a split's `decision_type`.
constexpr std::uint32_t categorical_bit = 1;
constexpr std::uint32_t default_left_bit = 2;
constexpr std::uint32_t missing_rule_shift = 2;
enum class MissingRule : std::uint8_t { nan_is_zero, zero_and_nan, nan };
constexpr std::uint32_t last_decision_type = 11;

constexpr std::size_t codes_in_word = 32;

class TreeBlock {
 public:
  explicit TreeBlock(const Section& block)
      : block_(&block),
        leaf_values_(block.numbers<double>("leaf_value", block.count("num_leaves", 1))),
        splits_(leaf_values_.size() - 1),
        features_(block.numbers<std::uint32_t>("split_feature", splits_)),
        thresholds_(block.numbers<double>("threshold", splits_)),
        decisions_(block.numbers<std::uint32_t>("decision_type", splits_)),
        left_(block.numbers<std::int32_t>("left_child", splits_)),
        right_(block.numbers<std::int32_t>("right_child", splits_)) {
    if (block.find("default_value")) zero_stands_for_ = block.numbers<double>("default_value", splits_);
    if (block.find("num_cat") && block.count("num_cat") > 0) read_sets(block.count("num_cat"));
    if (block.find("is_linear") && block.count("is_linear") > 0) read_linear_leaves();
  }

  void add_to(TreeBuilder& builder) {
    builder.add_tree(splits_ + leaf_values_.size(), [this](std::size_t node) {
      if (node >= splits_) return leaf(node - splits_);
      SourceNode split{.test = zero_stands_for_.empty() ? test(node) : first_format_test(node),
                       .left = node_of("left_child", left_[node]),
                       .right = node_of("right_child", right_[node])};
      // LightGBM sends the listed categories left.
      if (split.test && split.test->right_codes) std::swap(split.left, split.right);
      return split;
    });
  }

 private:
  void read_sets(std::size_t count) {
    set_starts_ = block_->numbers<std::uint32_t>("cat_boundaries", count + 1);
    if (!std::ranges::is_sorted(set_starts_)) block_->fail("cat_boundaries", "the numbers fall");
    set_words_ = block_->numbers<std::uint32_t>("cat_threshold", set_starts_.back());
    if (set_words_.size() > INT32_MAX / codes_in_word)
      block_->fail("cat_threshold", "the sets are too large");
    set_is_used_.resize(count);
  }

  void read_linear_leaves() {
    intercepts_ = block_->numbers<double>("leaf_const", leaf_values_.size());
    term_starts_ = {0};
    for (const std::uint32_t terms : block_->numbers<std::uint32_t>("num_features", leaf_values_.size()))
      term_starts_.push_back(term_starts_.back() + terms);
    term_features_ = block_->numbers<std::int32_t>("leaf_features", term_starts_.back());
    term_weights_ = block_->numbers<double>("leaf_coeff", term_starts_.back());
  }

  [[nodiscard]] std::int64_t node_of(std::string_view key, std::int32_t child) const {
    const auto splits = static_cast<std::int64_t>(splits_);
    if (child >= splits || child < -splits - 1)
      block_->fail(key,
                   fmt::format("expected a child from {} to {}, found {}", -splits - 1, splits - 1, child));
    return child >= 0 ? child : splits - child - 1;
  }

  [[nodiscard]] SourceNode leaf(std::size_t index) const {
    SourceNode node{.values = {&leaf_values_[index], 1}};
    if (intercepts_.empty()) return node;
    const std::size_t first = term_starts_[index];
    const std::size_t terms = term_starts_[index + 1] - first;
    node.linear = {intercepts_[index], std::span(term_features_).subspan(first, terms),
                   std::span(term_weights_).subspan(first, terms)};
    return node;
  }

  SplitTest test(std::size_t node) {
    const std::uint32_t decision = decisions_[node];
    if (decision > last_decision_type)
      block_->fail("decision_type",
                   fmt::format("expected at most {}, found {}", last_decision_type, decision));
    // At a categorical split, NaN goes with the unlisted categories whatever the rule.
    if ((decision & categorical_bit) != 0)
      return {
          .feature = features_[node], .right_codes = codes_of_set(thresholds_[node]), .missing_left = true};
    const auto rule = static_cast<MissingRule>(decision >> missing_rule_shift);
    return {.feature = features_[node],
            .threshold = thresholds_[node],
            .missing_left = rule == MissingRule::nan_is_zero ? thresholds_[node] >= 0
                                                             : (decision & default_left_bit) != 0,
            .zero_is_missing = rule == MissingRule::zero_and_nan};
  }

  /// Releases up to 2.0.4 put a stored value in place of 0 and NaN, and a categorical split lists only
  /// its threshold.
  SplitTest first_format_test(std::size_t node) {
    const double threshold = thresholds_[node];
    if (decisions_[node] == 0) {
      return {.feature = features_[node],
              .threshold = threshold,
              .missing_left = zero_stands_for_[node] <= threshold,
              .zero_is_missing = true};
    }
    if (decisions_[node] == 1 && threshold < 0)
      throw UnsupportedFormat("a split tests a negative category, as only LightGBM 2.0.4 and older could",
                              {.field = block_->name()});
    if (decisions_[node] != 1 || !(threshold >= 0 && threshold <= INT32_MAX) || zero_stands_for_[node] != 0)
      block_->fail("decision_type",
                   fmt::format("split {} is neither a comparison nor one of a category", node));
    codes_ = {static_cast<std::int32_t>(threshold)};
    return {.feature = features_[node], .right_codes = codes_, .missing_left = codes_.front() != 0};
  }

  /// A categorical split's threshold is the number of its set, which is a run of words with a bit for each
  /// code.
  std::span<const std::int32_t> codes_of_set(double number) {
    const bool exists = number >= 0 && number < static_cast<double>(set_is_used_.size());
    const std::size_t set = exists ? static_cast<std::size_t>(number) : 0;
    if (!exists || set_is_used_[set])
      block_->fail("threshold",
                   fmt::format("expected a set of categories that no other split has, found {}", number));
    set_is_used_[set] = true;
    codes_.clear();
    for (std::size_t word = set_starts_[set]; word < set_starts_[set + 1]; ++word) {
      const auto first_code = static_cast<std::int32_t>((word - set_starts_[set]) * codes_in_word);
      for (std::uint32_t bits = set_words_[word]; bits != 0; bits &= bits - 1)
        codes_.push_back(first_code + std::countr_zero(bits));
    }
    return codes_;
  }

  const Section* block_;
  std::vector<double> leaf_values_;
  std::size_t splits_;
  std::vector<std::uint32_t> features_;
  std::vector<double> thresholds_;
  std::vector<std::uint32_t> decisions_;
  std::vector<std::int32_t> left_;
  std::vector<std::int32_t> right_;
  std::vector<double> zero_stands_for_;

  std::vector<std::uint32_t> set_starts_;
  std::vector<std::uint32_t> set_words_;
  std::vector<bool> set_is_used_;
  /// The codes of the latest categorical split.
  std::vector<std::int32_t> codes_;

  std::vector<double> intercepts_;
  std::vector<std::size_t> term_starts_;
  std::vector<std::int32_t> term_features_;
  std::vector<double> term_weights_;
};

}  // namespace

Record read_trees(std::span<const Section> trees) {
  TreeBuilder builder;
  for (const Section& block : trees) {
    check_cancelled();
    try {
      TreeBlock(block).add_to(builder);
    } catch (InvalidInput& error) {
      nest_field(error, block.name());
      throw;
    }
  }
  return std::move(builder).finish();
}

}  // namespace modelkeep::lightgbm
