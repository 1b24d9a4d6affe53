// The linear kinds. Regression, logistic regression, linear SVMs and discriminant analysis are trained in
// different ways, but all predict from one matrix product.

#include <array>

#include "models/classical/class_rules.h"
#include "models/classical/linear_map.h"
#include "models/classical/links.h"
#include "models/kinds.h"
#include "models/linear/projection.h"

namespace modelkeep {
namespace {

/// Computes x coefficientsᵀ + intercepts for each row x of a block.
class LinearScores {
 public:
  LinearScores(Fields& fields, StoredMatrix coefficients)
      : map_(coefficients, LinearMap::WeightOrder::row_per_output,
             optional_finite(fields, "intercepts", {coefficients.rows})) {}

  [[nodiscard]] std::size_t features() const { return map_.inputs(); }
  [[nodiscard]] std::size_t width() const { return map_.outputs(); }
  [[nodiscard]] BlockPlan plan() const { return map_.plan(/*checks_late=*/true); }

  void operator()(const RowBlock& block, double* out) const {
    map_.apply(block, out);
    block.require_finite(out, width());
  }

 private:
  LinearMap map_;
};

class LinearRegressor : public BlockPredictor {
 public:
  static constexpr std::array learned{"coefficients", "intercepts"};
  static void check_settings(Fields& fields) { Link::check_settings(fields); }

  explicit LinearRegressor(Fields& fields)
      : has_output_axis_(fields.tensor("coefficients").rank() == 2),
        scores_(fields, read_coefficients(fields)),
        link_(fields) {}

  [[nodiscard]] Signature signature() const override {
    return {.methods = {Method::predict, Method::score},
            .input_width = scores_.features(),
            .prediction = {.width = scores_.width()}};
  }

  [[nodiscard]] Block run_any(Method /*method*/, const Block& rows, BlockContext& context) const override {
    context.types = CellTypes();
    return map_rows(rows, scores_.plan(), has_output_axis_ ? std::optional(scores_.width()) : std::nullopt,
                    [this](const RowBlock& block, double* out) {
                      scores_(block, out);
                      link_.apply(out, block.count, scores_.width());
                    });
  }

 private:
  StoredMatrix read_coefficients(Fields& fields) const {
    if (has_output_axis_) return finite_matrix(fields, "coefficients");
    const auto values = finite_vector(fields, "coefficients");
    return {values.data(), 1, values.size()};
  }

  bool has_output_axis_;
  LinearScores scores_;
  Link link_;
};

class LinearClassifier : public BlockPredictor {
 public:
  static constexpr std::array learned{"coefficients", "intercepts", "classes"};
  static void check_settings(Fields& fields) { ScoreRule::check_settings(fields); }

  explicit LinearClassifier(Fields& fields)
      : scores_(fields, finite_matrix(fields, "coefficients")),
        rule_(fields, scores_.width(), "coefficients"),
        precision_(fields.text("probability", "") == "sigmoid_shares" ? read_precision(fields)
                                                                      : Precision::float64) {}

  [[nodiscard]] Signature signature() const override { return rule_.signature(scores_.features()); }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    const bool underflows_early = method == Method::predict_proba && precision_ == Precision::rows &&
                                  context.types.joined() == DType::f32;
    context.types = CellTypes();
    return rule_.run(method, rows, scores_.plan(), [&](const RowBlock& block, double* out) {
      scores_(block, out);
      if (underflows_early) drop_underflows<float>(out, block.count * scores_.width());
    });
  }

 private:
  LinearScores scores_;
  ScoreRule rule_;
  Precision precision_;
};

/// A linear classifier that can also project rows onto the directions that best separate its classes.
class LinearDiscriminant : public BlockPredictor {
 public:
  static constexpr std::array learned{"coefficients", "intercepts", "classes",    "projection",
                                      "mean",         "priors",     "class_means"};
  static void check_settings(Fields& fields) { LinearClassifier::check_settings(fields); }

  explicit LinearDiscriminant(Fields& fields) : classifier_(fields) {
    const std::size_t features = fields.tensor("coefficients").shape()[1];
    const std::size_t classes = fields.tensor("classes").size();
    // These two change no answer. They are validated because some formats need them when the model is
    // written.
    optional_finite(fields, "priors", {classes});
    optional_finite(fields, "class_means", {classes, features});
    const double* const mean = optional_finite(fields, "mean", {features});
    if (fields.has("projection")) {
      projection_.emplace(finite_matrix(fields, "projection", features),
                          LinearMap::WeightOrder::row_per_input, nullptr, mean);
    }
  }

  [[nodiscard]] Signature signature() const override {
    Signature signature = classifier_.signature();
    if (projection_) {
      signature.methods.push_back(Method::transform);
      signature.transformed_width = projection_->outputs();
    }
    return signature;
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    if (method != Method::transform || !projection_) return classifier_.run_any(method, rows, context);
    context.types = CellTypes();
    return map_rows(rows, projection_->plan(), projection_->outputs(),
                    [&map = *projection_](const RowBlock& block, double* out) { map.apply(block, out); });
  }

 private:
  LinearClassifier classifier_;
  std::optional<LinearMap> projection_;
};

}  // namespace

std::vector<Kind> linear_kinds() {
  return {{"linear_regressor", open_learned<LinearRegressor>},
          {"linear_classifier", open_learned<LinearClassifier>},
          {"linear_discriminant", open_learned<LinearDiscriminant>},
          {"linear_map", open_linear_map}};
}

}  // namespace modelkeep
