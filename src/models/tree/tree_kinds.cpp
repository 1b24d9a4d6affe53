// The tree kinds. A single decision tree, a random forest and a boosted model are all ensembles here: a
// forest averages its trees' leaves, and boosting adds them to a baseline.
//
// An Ensemble (tree_engine.h) validates the stored trees and adds up the leaves that rows reach, and
// tree_scores.h makes scores of those sums. This file turns the scores into each kind's answers.

#include <fmt/format.h>

#include <variant>

#include "models/classical/class_rules.h"
#include "models/classical/learned.h"
#include "models/classical/links.h"
#include "models/kinds.h"
#include "models/tree/batch_engine.h"
#include "models/tree/isolation_forest.h"
#include "models/tree/node_ensemble.h"
#include "models/tree/symmetric_ensemble.h"
#include "models/tree/tree_scores.h"

namespace modelkeep {
namespace {

std::unique_ptr<Ensemble> open_ensemble(Fields& fields) {
  if (SymmetricEnsemble::is_stored_in(fields)) return std::make_unique<SymmetricEnsemble>(fields);
  return std::make_unique<NodeEnsemble>(fields);
}

/// Some models were trained to take the entries that a sparse matrix leaves out as missing. Such an entry
/// arrives as +0, and a zero that the matrix does store arrives as -0.
class TreeModel : public BlockPredictor {
 public:
  explicit TreeModel(Fields& fields)
      : sparse_zero_is_missing_(fields.flag("sparse_zero_is_missing", false)) {}

 protected:
  [[nodiscard]] bool absent_is_missing(const BlockContext& context) const {
    return sparse_zero_is_missing_ && context.types.is_sparse();
  }

 private:
  bool sparse_zero_is_missing_;
};

class TreeRegressor : public TreeModel {
 public:
  static constexpr auto learned = NodeEnsemble::learned_with("leaf_values", "baseline", "tree_outputs");
  static void check_settings(Fields& fields) {
    SplitSettings::check_settings(fields);
    TreeScores::read_summed(fields);
    Link::check_settings(fields);
    fields.flag("raw_scores", false);
  }

  explicit TreeRegressor(Fields& fields)
      : TreeModel(fields),
        scores_(fields, open_ensemble(fields)),
        link_(fields),
        raw_scores_(fields.flag("raw_scores", false)) {}

  [[nodiscard]] Signature signature() const override {
    const Output output{.width = scores_.shape().outputs()};
    Signature signature{.methods = {Method::predict, Method::score},
                        .input_width = scores_.shape().features,
                        .prediction = output,
                        .decision = output};
    if (raw_scores_) signature.methods.insert(signature.methods.begin() + 1, Method::decision_function);
    return signature;
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    const BatchEngine engine(scores_.ensemble(), rows, absent_is_missing(context));
    return map_rows(engine.rows(), engine.plan(), scores_.shape().output_axis,
                    [&](const RowBlock& block, double* out) {
                      scores_.compute(engine, block, out);
                      if (method == Method::decision_function) return;
                      scores_.average_rounds(out, block.count);
                      link_.apply(out, block.count, scores_.shape().outputs());
                    });
  }

 private:
  TreeScores scores_;
  Link link_;
  bool raw_scores_;
};

class TreeClassifier : public TreeModel {
 public:
  static constexpr auto learned =
      NodeEnsemble::learned_with("leaf_values", "baseline", "tree_outputs", "classes", "class_counts");
  static void check_settings(Fields& fields) {
    SplitSettings::check_settings(fields);
    TreeScores::read_summed(fields) ? ScoreRule::check_settings(fields) : VoteRule::check_settings(fields);
  }

  explicit TreeClassifier(Fields& fields)
      : TreeModel(fields), scores_(fields, open_ensemble(fields)), rule_(read_rule(fields)) {}

  [[nodiscard]] Signature signature() const override {
    return std::visit([&](const auto& rule) { return rule.signature(scores_.shape().features); }, rule_);
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    const BatchEngine engine(scores_.ensemble(), rows, absent_is_missing(context));
    const auto compute = [&](const RowBlock& block, double* out) {
      scores_.compute(engine, block, out);
      if (method == Method::predict_proba) scores_.average_rounds(out, block.count);
    };
    return std::visit(
        [&](const auto& rule) { return rule.run(method, engine.rows(), engine.plan(), compute); }, rule_);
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
