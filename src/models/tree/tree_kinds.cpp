// The tree kinds. A single decision tree, a random forest and a boosted model are all ensembles here: a
// forest averages its trees' leaves, and boosting adds them to a baseline.
//
// tree_nodes.h validates the stored arrays, walk_builder.h translates them on first use, and ensemble.h runs
// rows through the result.

#include <fmt/core.h>

#include <utility>
#include <variant>

#include "kernels/activations.h"
#include "kernels/row_math.h"
#include "models/classical/class_rules.h"
#include "models/classical/learned.h"
#include "models/kinds.h"
#include "models/tree/ensemble.h"
#include "models/tree/isolation_forest.h"

namespace modelkeep {
namespace {

bool read_summed(Fields& fields) { return fields.choice("aggregation", {"mean", "sum"}, 0) == 1; }

/// Computes, for each row of a block, the mean or the sum of the leaves that it reaches.
class TreeOutputs {
 public:
  explicit TreeOutputs(Fields& fields)
      : ensemble_(fields),
        summed_(read_summed(fields)),
        output_axis_(modelkeep::output_axis(fields, "leaf_values")) {
    const Shape shape = with_output_axis(ensemble_.nodes().leaf_count, output_axis_);
    leaves_.values = finite_tensor(fields, "leaf_values", shape).values<double>().data();
    leaves_.width = leaves_.outputs = output_axis_.value_or(1);
    for (const std::string_view name : {"baseline", "tree_outputs"}) {
      if (!summed_ && fields.has(name)) fields.fail(name, "applies only where aggregation is \"sum\"");
    }
    if (fields.has("tree_outputs")) read_tree_outputs(fields);
    baseline_ = optional_finite(fields, "baseline", {width()});
  }

  [[nodiscard]] bool summed() const { return summed_; }
  [[nodiscard]] std::size_t features() const { return ensemble_.nodes().feature_count; }
  [[nodiscard]] std::size_t width() const { return leaves_.outputs; }
  [[nodiscard]] std::optional<std::size_t> output_axis() const { return output_axis_; }
  [[nodiscard]] BlockPlan plan() const { return ensemble_.plan(); }

  void operator()(const RowBlock& block, double* out) const {
    if (baseline_ == nullptr) std::fill_n(out, block.count * width(), 0);
    for (std::size_t i = 0; i < block.count && baseline_ != nullptr; ++i)
      std::copy_n(baseline_, width(), out + i * width());
    ensemble_.add_leaves(block, leaves_, out);
    const std::size_t trees = ensemble_.nodes().roots.size();
    if (!summed_ && trees > 1) kernels::divide(out, block.count * width(), static_cast<double>(trees), out);
  }

 private:
  void read_tree_outputs(Fields& fields) {
    if (leaves_.width != 1)
      fields.refuse("leaf_values", "one value for each leaf, as there are tree_outputs");
    leaves_.outputs = finite_vector(fields, "baseline").size();
    if (width() > 1) output_axis_ = width();
    leaves_.tree_outputs =
        fields.tensor("tree_outputs", DType::i32, {ensemble_.nodes().roots.size()}).values<std::int32_t>();
    for (std::size_t tree = 0; tree < leaves_.tree_outputs.size(); ++tree) {
      const std::int32_t output = leaves_.tree_outputs[tree];
      if (output >= 0 && std::cmp_less(output, width())) continue;
      refuse_element(fields, "tree_outputs", tree, fmt::format("an output from 0 to {}", width() - 1));
    }
  }

  Ensemble ensemble_;
  bool summed_;
  std::optional<std::size_t> output_axis_;
  LeafValues leaves_;
  const double* baseline_ = nullptr;
};

class TreeRegressor : public Predictor {
 public:
  static constexpr auto learned = Ensemble::learned_with("leaf_values", "baseline", "tree_outputs");
  static void check_settings(Fields& fields) {
    SplitSettings::check_settings(fields);
    read_summed(fields);
    read_exponential(fields);
  }

  explicit TreeRegressor(Fields& fields) : outputs_(fields), exponential_(read_exponential(fields)) {}

  [[nodiscard]] Signature signature() const override {
    return {.methods = {Method::predict, Method::score},
            .input_width = outputs_.features(),
            .prediction = {.width = outputs_.width()}};
  }

  [[nodiscard]] Tensor run(Method /*method*/, const TensorView& rows) const override {
    return map_rows(rows, outputs_.plan(), outputs_.output_axis(),
                    [this](const RowBlock& block, double* out) {
                      outputs_(block, out);
                      if (exponential_)
                        kernels::activate({kernels::Function::exp}, out, block.count * outputs_.width());
                    });
  }

 private:
  static bool read_exponential(Fields& fields) { return fields.choice("link", {"identity", "exp"}, 0) == 1; }

  TreeOutputs outputs_;
  bool exponential_;
};

class TreeClassifier : public Predictor {
 public:
  static constexpr auto learned =
      Ensemble::learned_with("leaf_values", "baseline", "tree_outputs", "classes", "class_counts");
  static void check_settings(Fields& fields) {
    SplitSettings::check_settings(fields);
    read_summed(fields) ? ScoreRule::check_settings(fields) : VoteRule::check_settings(fields);
  }

  explicit TreeClassifier(Fields& fields) : outputs_(fields), rule_(read_rule(fields)) {}

  [[nodiscard]] Signature signature() const override {
    return std::visit([&](const auto& rule) { return rule.signature(outputs_.features()); }, rule_);
  }

  [[nodiscard]] Tensor run(Method method, const TensorView& rows) const override {
    return std::visit([&](const auto& rule) { return rule.run(method, rows, outputs_.plan(), outputs_); },
                      rule_);
  }

 private:
  /// Averaged leaves are shares of a vote, and summed leaves are scores.
  using Rule = std::variant<VoteRule, ScoreRule>;

  Rule read_rule(Fields& fields) const {
    if (outputs_.summed()) return ScoreRule(fields, outputs_.width(), "the ensemble");
    VoteRule rule(fields);
    if (rule.labels().size() != outputs_.width()) {
      fields.refuse("leaf_values", fmt::format("a column for each of the {} classes", rule.labels().size()));
    }
    return rule;
  }

  TreeOutputs outputs_;
  Rule rule_;
};

}  // namespace

std::vector<Kind> tree_kinds() {
  return {{"tree_classifier", open_learned<TreeClassifier>},
          {"tree_regressor", open_learned<TreeRegressor>},
          {"isolation_forest", open_isolation_forest}};
}

}  // namespace modelkeep
