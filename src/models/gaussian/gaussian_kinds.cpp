// The kind `gaussian_mixture`. It scores a row by the logarithm of its density under each of several normal
// distributions. Those may be the clusters of a mixture or, as in quadratic discriminant analysis, classes.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "core/lazy.h"
#include "kernels/activations.h"
#include "models/classical/class_rules.h"
#include "models/classical/learned.h"
#include "models/gaussian/diagonal.h"
#include "models/gaussian/whitening.h"
#include "models/kinds.h"

namespace modelkeep {
namespace {

/// Computes log_weights[k] - |(x - means[k]) whitening[k]|² / 2 for each row x and component k.
class LogDensities {
 public:
  explicit LogDensities(Fields& fields)
      : means_(finite_matrix(fields, "means")),
        log_weights_(finite_vector(fields, "log_weights", components())),
        is_diagonal_(fields.has("scales")),
        roots_(is_diagonal_ ? finite_tensor(fields, "scales", {components(), features()}).values<double>()
                            : finite_tensor(fields, "whitening", {components(), features(), features()})
                                  .values<double>()) {}

  [[nodiscard]] std::size_t components() const { return means_.rows; }
  [[nodiscard]] std::size_t features() const { return means_.columns; }
  [[nodiscard]] BlockPlan plan() const {
    return {.work = roots_.size() + (2 * means_.size()),
            .scratch = features() + (components() * (is_diagonal_ ? 1 : 1 + (2 * Whitening::band_width))),
            .max_rows = 48};
  }

  void operator()(const RowBlock& block, double* out) const {
    if (is_diagonal_) {
      diagonal_.get([this] { return DiagonalWhitening(means_, roots_); }).exponents(block, out);
    } else {
      whitening_.get([this] { return Whitening(means_, roots_); }).exponents(block, out);
    }
    for (double* row = out; row != out + (block.count * components()); row += components())
      std::transform(row, row + components(), log_weights_.begin(), row, std::plus());
    block.require_finite(out, components());
  }

 private:
  StoredMatrix means_;
  std::span<const double> log_weights_;
  bool is_diagonal_;
  /// A matrix for each component, or only its diagonal.
  std::span<const double> roots_;
  Lazy<DiagonalWhitening> diagonal_;
  Lazy<Whitening> whitening_;
};

/// Writes the logarithm of the sum of the exponentials of each row of `scores`, which it overwrites.
void log_sum_exp(double* scores, std::size_t rows, std::size_t width, double* out) {
  for (std::size_t i = 0; i < rows; ++i) {
    const std::span row(scores + (i * width), width);
    out[i] = std::ranges::max(row);
    for (double& score : row) score -= out[i];
  }
  kernels::activate({kernels::Function::exp}, scores, rows * width);
  for (std::size_t i = 0; i < rows; ++i)
    out[i] += std::log(std::accumulate(scores + (i * width), scores + ((i + 1) * width), 0.0));
}

class GaussianMixture : public Predictor {
 public:
  explicit GaussianMixture(Fields& fields)
      : densities_(fields), is_classifier_(fields.has("classes")), labels_(read_labels(fields)) {}

  [[nodiscard]] Signature signature() const override {
    Signature signature{.methods = {Method::predict, Method::predict_proba, Method::score_samples},
                        .input_width = densities_.features(),
                        .prediction = {DType::i64},
                        .probabilities = {.width = count()}};
    if (is_classifier_) {
      signature.methods = {Method::predict, Method::predict_proba, Method::decision_function, Method::score};
      signature.classes = labels_.tensor();
      signature.decision.width = count() == 2 ? 1 : count();
    }
    return signature;
  }

  [[nodiscard]] Tensor run(Method method, const TensorView& rows) const override {
    const BlockPlan plan = densities_.plan();
    if (method == Method::predict) {
      return labels_.predict(rows, plan, [this](const RowBlock& block, std::size_t* out) {
        const Scratch<double> scores = scores_of(block);
        for (std::size_t i = 0; i < block.count; ++i) out[i] = first_maximum(&scores[i * count()], count());
      });
    }
    if (method == Method::score_samples) {
      return map_rows(rows, plan, std::nullopt, [this](const RowBlock& block, double* out) {
        log_sum_exp(scores_of(block).data(), block.count, count(), out);
      });
    }
    if (method == Method::decision_function && count() == 2) {
      return map_rows(rows, plan, std::nullopt, [this](const RowBlock& block, double* out) {
        const Scratch<double> scores = scores_of(block);
        for (std::size_t i = 0; i < block.count; ++i) out[i] = scores[(2 * i) + 1] - scores[2 * i];
      });
    }
    return map_rows(rows, plan, count(), [&](const RowBlock& block, double* out) {
      densities_(block, out);
      if (method == Method::predict_proba) kernels::softmax_rows(out, block.count, count());
    });
  }

 private:
  [[nodiscard]] std::size_t count() const { return densities_.components(); }

  /// The components of a mixture are numbered.
  ClassLabels read_labels(Fields& fields) const {
    if (is_classifier_) {
      ClassLabels labels(fields, "classes", false);
      if (labels.size() != count()) fields.refuse("classes", "a label for each of the means");
      return labels;
    }
    std::vector<std::int64_t> numbers(count());
    std::iota(numbers.begin(), numbers.end(), 0);
    return ClassLabels(Tensor(std::move(numbers)));
  }

  [[nodiscard]] Scratch<double> scores_of(const RowBlock& block) const {
    Scratch<double> scores(block.count * count());
    densities_(block, scores.data());
    return scores;
  }

  LogDensities densities_;
  bool is_classifier_;
  ClassLabels labels_;
};

}  // namespace

std::vector<Kind> gaussian_kinds() { return {{"gaussian_mixture", open_as<GaussianMixture>}}; }

}  // namespace modelkeep
