// The tree kinds. A single decision tree, a random forest and a boosted model are all ensembles here: a
// forest averages its trees' leaves, and boosting adds them to a baseline.
//
// An Ensemble (tree_engine.h) validates the stored trees and adds up the leaves that rows reach, and
// tree_scores.h makes scores of those sums. This file turns the scores into each kind's answers.

#include <fmt/core.h>

#include <utility>
#include <variant>

#include "models/classical/class_rules.h"
#include "models/classical/learned.h"
#include "models/classical/links.h"
#include "models/kinds.h"
#include "models/tree/isolation_forest.h"
#include "models/tree/node_ensemble.h"
#include "models/tree/tree_scores.h"

namespace modelkeep {
namespace {

std::unique_ptr<Ensemble> open_ensemble(Fields& fields) { return std::make_unique<NodeEnsemble>(fields); }

class TreeRegressor : public Predictor {
 public:
  static constexpr auto learned = NodeEnsemble::learned_with("leaf_values", "baseline", "tree_outputs");
  static void check_settings(Fields& fields) {
    SplitSettings::check_settings(fields);
    TreeScores::read_summed(fields);
    Link::check_settings(fields);
  }

  explicit TreeRegressor(Fields& fields) : scores_(fields, open_ensemble(fields)), link_(fields) {}

  [[nodiscard]] Signature signature() const override {
    return {.methods = {Method::predict, Method::score},
            .input_width = scores_.shape().features,
            .prediction = {.width = scores_.shape().outputs()}};
  }

  [[nodiscard]] Tensor run(Method /*method*/, const TensorView& rows) const override {
    const TreeEngine& engine = scores_.engine(rows.shape()[0]);
    return map_rows(rows, engine.plan(), scores_.shape().output_axis,
                    [&](const RowBlock& block, double* out) {
                      scores_.compute(engine, block, out);
                      link_.apply(out, block.count, scores_.shape().outputs());
                    });
  }

 private:
  TreeScores scores_;
  Link link_;
};

class TreeClassifier : public Predictor {
 public:
  static constexpr auto learned =
      NodeEnsemble::learned_with("leaf_values", "baseline", "tree_outputs", "classes", "class_counts");
  static void check_settings(Fields& fields) {
    SplitSettings::check_settings(fields);
    TreeScores::read_summed(fields) ? ScoreRule::check_settings(fields) : VoteRule::check_settings(fields);
  }

  explicit TreeClassifier(Fields& fields)
      : scores_(fields, open_ensemble(fields)), rule_(read_rule(fields)) {}

  [[nodiscard]] Signature signature() const override {
    return std::visit([&](const auto& rule) { return rule.signature(scores_.shape().features); }, rule_);
  }

  [[nodiscard]] Tensor run(Method method, const TensorView& rows) const override {
    const TreeEngine& engine = scores_.engine(rows.shape()[0]);
    const auto compute = [&](const RowBlock& block, double* out) { scores_.compute(engine, block, out); };
    return std::visit([&](const auto& rule) { return rule.run(method, rows, engine.plan(), compute); },
                      rule_);
  }

 private:
  /// Averaged leaves are shares of a vote, and summed leaves are scores.
  using Rule = std::variant<VoteRule, ScoreRule>;

  Rule read_rule(Fields& fields) const {
    if (scores_.summed()) return ScoreRule(fields, scores_.shape().outputs(), "the ensemble");
    VoteRule rule(fields);
    if (rule.labels().size() != scores_.shape().outputs()) {
      fields.refuse("leaf_values", fmt::format("a column for each of the {} classes", rule.labels().size()));
    }
    return rule;
  }

  TreeScores scores_;
  Rule rule_;
};

}  // namespace

std::vector<Kind> tree_kinds() {
  return {{"tree_classifier", open_learned<TreeClassifier>},
          {"tree_regressor", open_learned<TreeRegressor>},
          {"isolation_forest", open_isolation_forest}};
}

}  // namespace modelkeep
