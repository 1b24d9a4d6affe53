// The kinds that project rows onto a few components: PCA, which is linear, and kernel PCA, which first
// replaces a row by its kernel values with the stored training rows.

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "kernels/row_math.h"
#include "models/classical/float_projection.h"
#include "models/classical/kernel_map.h"
#include "models/classical/linear_map.h"
#include "models/kinds.h"

namespace modelkeep {
namespace {

using WeightOrder = LinearMap::WeightOrder;
using kernels::Scaling;

class Pca : public BlockPredictor {
 public:
  static constexpr std::array learned{
      "components",     "mean", "explained_variance", "noise_variance", "explained_variance_ratio",
      "singular_values"};
  static void check_settings(Fields& fields) { fields.flag("whiten", false); }

  explicit Pca(Fields& fields)
      : components_(finite_matrix(fields, "components")),
        mean_(finite_vector(fields, "mean", components_.columns)),
        forward_(components_, WeightOrder::row_per_output, nullptr, mean_.data()),
        backward_(components_, WeightOrder::row_per_input, mean_.data()),
        floats_(components_, mean_) {
    fields.optional_tensor("explained_variance_ratio", DType::f64, {components_.rows});
    fields.optional_tensor("singular_values", DType::f64, {components_.rows});
    const bool whiten = fields.flag("whiten", false);
    if (!whiten && !fields.has("noise_variance") && !fields.has("explained_variance")) return;
    const auto variances = finite_vector(fields, "explained_variance", components_.rows);
    for (std::size_t i = 0; i < variances.size(); ++i) {
      if (variances[i] < 0) refuse_element(fields, "explained_variance", i, "a number >= 0");
      if (whiten)
        deviations_.push_back(std::max(std::sqrt(variances[i]), std::numeric_limits<double>::epsilon()));
    }
    if (fields.has("noise_variance"))
      read_density(variances, fields.number("noise_variance", Range::at_least(0)), whiten);
  }

  [[nodiscard]] Signature signature() const override {
    std::vector methods{Method::transform, Method::inverse_transform};
    if (std::isfinite(log_normalizer_)) methods.push_back(Method::score_samples);
    return {.methods = methods, .input_width = components_.columns, .transformed_width = components_.rows};
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    const bool in_floats = method == Method::transform && whitens_evenly() && floats_.suits(context);
    context.types = CellTypes();
    const BlockPlan plan{.work = components_.size(), .scratch = components_.rows + components_.columns};
    if (method == Method::score_samples) {
      return map_rows(rows, plan, std::nullopt,
                      [this](const RowBlock& block, double* out) { log_likelihood(block, out); });
    }
    if (method == Method::inverse_transform) {
      return map_rows(rows, plan, components_.columns,
                      [this](const RowBlock& block, double* out) { restore(block, out); });
    }
    const auto in_doubles = [this](const RowBlock& block, double* out) { forward_.apply(block, out); };
    return map_rows(rows, in_floats ? floats_.plan() : plan, components_.rows,
                    [&](const RowBlock& block, double* out) {
                      if (in_floats) {
                        floats_.apply(block, out, in_doubles);
                      } else {
                        in_doubles(block, out);
                      }
                      if (deviations_.empty()) return;
                      kernels::scale_rows(Scaling::divide, out, block.count, components_.rows,
                                          deviations_.data(), nullptr, out);
                    });
  }

 private:
  /// Rounding errors are in proportion to the widest component, so whitening magnifies those of a narrow one.
  [[nodiscard]] bool whitens_evenly() const {
    constexpr double most_magnified = 32;
    return deviations_.empty() ||
           std::ranges::max(deviations_) <= most_magnified * std::ranges::min(deviations_);
  }

  /// Prepares `score_samples`. Probabilistic PCA models the rows as a Gaussian that has one variance along
  /// each component and the variance `noise` in every other direction. If a variance is 0 there is no
  /// density: `log_normalizer_` is then not finite, and the signature leaves the method out.
  void read_density(std::span<const double> variances, double noise, bool whiten) {
    const auto features = static_cast<double>(components_.columns);
    const double others = features - static_cast<double>(components_.rows);
    double log_determinant = others > 0 ? others * std::log(noise) : 0;
    noise_precision_ = others > 0 ? 1 / noise : 0;
    for (const double variance : variances) {
      // For a whitened model, scikit-learn multiplies by the variance a second time. The scores must match
      // its.
      const double along = std::max(variance - noise, 0.0) * (whiten ? variance : 1) + noise;
      precisions_.push_back(1 / along);
      log_determinant += std::log(along);
    }
    log_normalizer_ = -0.5 * (log_determinant + features * std::log(2 * std::numbers::pi));
  }

  void restore(const RowBlock& block, double* out) const {
    if (deviations_.empty()) return backward_.apply(block, out);
    const Scratch<double> scaled(block.count * block.stride);
    kernels::scale_rows(Scaling::multiply, block.values, block.count, block.stride, deviations_.data(),
                        nullptr, scaled.data());
    backward_.apply({scaled.data(), block.count, block.stride}, out);
  }

  /// Splits each row into its coordinates along the components and a residual, and adds up the squares of
  /// both, each divided by its variance.
  void log_likelihood(const RowBlock& block, double* out) const {
    const std::size_t width = components_.rows;
    const Scratch<double> along(block.count * width);
    const Scratch<double> restored(block.count * block.stride);
    forward_.apply(block, along.data());
    backward_.apply({along.data(), block.count, width}, restored.data());
    kernels::scale_rows(Scaling::subtract, restored.data(), 1, block.count * block.stride, block.values,
                        nullptr, restored.data());
    for (std::size_t i = 0; i < block.count; ++i) {
      const double residual = kernels::row_norm(&restored[i * block.stride], block.stride, 2);
      double squares = residual * residual * noise_precision_;
      for (std::size_t j = 0; j < width; ++j)
        squares += along[i * width + j] * along[i * width + j] * precisions_[j];
      out[i] = log_normalizer_ - squares / 2;
    }
  }

  StoredMatrix components_;
  std::span<const double> mean_;
  LinearMap forward_;
  LinearMap backward_;
  FloatProjection floats_;
  std::vector<double> deviations_;  ///< Whitening divides each component by these. Empty without it.
  std::vector<double> precisions_;  ///< 1 / variance along each component.
  double noise_precision_ = 0;
  double log_normalizer_ = std::numeric_limits<double>::quiet_NaN();
};

class KernelPca : public BlockPredictor {
 public:
  static constexpr std::array learned{
      "points",      "kernel_row_means", "kernel_mean",         "eigenvectors",
      "eigenvalues", "inverse_points",   "inverse_coefficients"};
  static void check_settings(Fields& fields) {
    KernelFunction::check_settings(fields);
    read_cutoff(fields);
  }

  explicit KernelPca(Fields& fields)
      : kernel_(KernelFunction(fields, true), finite_matrix(fields, "points")),
        projection_(finite_matrix(fields, "eigenvectors", kernel_.points()), WeightOrder::row_per_input) {
    if (fields.flag("centers_kernel", true)) {
      row_means_ = finite_vector(fields, "kernel_row_means", kernel_.points());
      overall_mean_ = fields.number("kernel_mean", Range::finite());
    }
    const auto eigenvalues = finite_vector(fields, "eigenvalues", projection_.outputs());
    const double least =
        std::max(read_cutoff(fields) * std::ranges::max(eigenvalues), std::numeric_limits<double>::min());
    for (const double eigenvalue : eigenvalues)
      scales_.push_back(eigenvalue > least ? 1 / std::sqrt(eigenvalue) : 0);
    if (fields.has("inverse_points") || fields.has("inverse_coefficients")) {
      inverse_kernel_.emplace(kernel_.function(),
                              finite_matrix(fields, "inverse_points", kernel_.points(), scales_.size()));
      inverse_map_.emplace(
          finite_matrix(fields, "inverse_coefficients", kernel_.points(), kernel_.features()),
          WeightOrder::row_per_input);
    }
  }

  [[nodiscard]] Signature signature() const override {
    std::vector methods{Method::transform};
    if (inverse_map_) methods.push_back(Method::inverse_transform);
    return {.methods = methods, .input_width = kernel_.features(), .transformed_width = scales_.size()};
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    context.types = CellTypes();
    if (method == Method::inverse_transform && inverse_kernel_ && inverse_map_) {
      const auto restore = [&kernel = *inverse_kernel_, &map = *inverse_map_](const RowBlock& block,
                                                                              double* out) {
        map.apply({kernel.evaluate(block).data(), block.count, kernel.points()}, out);
        block.require_finite(out, map.outputs());
      };
      return map_rows(rows, inverse_kernel_->plan(rows), kernel_.features(), restore);
    }
    return map_rows(rows, kernel_.plan(rows), scales_.size(),
                    [this](const RowBlock& block, double* out) { project(block, out); });
  }

 private:
  /// A component whose eigenvalue is at most this share of the largest is rounding noise, and comes out as 0.
  static double read_cutoff(Fields& fields) {
    return fields.number("eigenvalue_cutoff", {.low = 0, .high = 1}, 1e-12);
  }

  void project(const RowBlock& block, double* out) const {
    const std::size_t points = kernel_.points();
    const Scratch<double> values = kernel_.evaluate(block);
    for (std::size_t i = 0; i < block.count && !row_means_.empty(); ++i) {
      kernels::center_kernel_row(&values[i * points], row_means_.data(), points, overall_mean_);
    }
    projection_.apply({values.data(), block.count, points}, out);
    kernels::scale_rows(Scaling::multiply, out, block.count, scales_.size(), scales_.data(), nullptr, out);
    block.require_finite(out, scales_.size());
  }

  KernelMap kernel_;
  std::span<const double> row_means_;  ///< Empty if the kernel is not centred.
  double overall_mean_ = 0;
  LinearMap projection_;
  std::vector<double> scales_;
  std::optional<KernelMap> inverse_kernel_;
  std::optional<LinearMap> inverse_map_;
};

}  // namespace

std::vector<Kind> decomposition_kinds() {
  return {{"pca", open_learned<Pca>}, {"kernel_pca", open_learned<KernelPca>}};
}

}  // namespace modelkeep
