#include <algorithm>
#include <numeric>

#include "core/buffer.h"
#include "models/pipeline/step.h"
#include "models/rows.h"

namespace modelkeep::pipeline {
namespace {

constexpr std::size_t highest_degree = 1024;

/// Terms come degree by degree. Those of one degree are each feature times a run of the degree below, which
/// is scikit-learn's order of columns and of multiplications.
class PolynomialFeatures final : public Step {
 public:
  explicit PolynomialFeatures(Fields& fields) : bias_(fields.flag("include_bias", true) ? 1 : 0) {
    const std::size_t width = fields.count("feature_count", 1, max_width);
    const std::size_t max_degree = fields.count("max_degree", 0, highest_degree);
    const std::size_t min_degree = fields.count("min_degree", 0, max_degree, 0);
    const std::size_t skip = fields.flag("interaction_only", false) ? 1 : 0;

    // Where the terms whose first feature is i start, in the latest degree; then where that degree ends.
    std::vector<std::size_t> starts(width + 1);
    std::iota(starts.begin(), starts.end(), 0);
    terms_ = width;
    first_kept_ = max_degree == 0 ? width : 0;
    for (std::size_t degree = 2; degree <= max_degree; ++degree) {
      if (degree <= min_degree) first_kept_ = terms_;
      const std::size_t end = starts[width];
      if (starts[0] == end) break;
      for (std::size_t feature = 0; feature < width; ++feature) {
        const std::size_t begin = starts[feature + skip];
        starts[feature] = terms_;
        if (begin < end) runs_.push_back({feature, begin, end});
        terms_ += end - begin;
        check_width(fields, "max_degree", bias_ + terms_);
      }
      starts[width] = terms_;
    }
    layout_.inputs.assign(width, ColumnType::number);
    layout_.outputs.assign(bias_ + terms_ - first_kept_, ColumnType::number);
    layout_.total_inside = terms_;
  }

  [[nodiscard]] Tensor run(Method /*method*/, const TensorView& rows, Block& /*block*/) const override {
    require_finite(rows);
    const Tensor matrix = as_f64(rows);
    const std::size_t width = layout_.inputs.size();
    TensorBuffer<double> result({rows.shape()[0], layout_.outputs.size()});
    std::vector<double> terms(terms_);
    double* out = result.data();
    for (std::size_t row = 0; row < rows.shape()[0]; ++row) {
      double* next = std::copy_n(matrix.values<double>().data() + (row * width), width, terms.data());
      for (const Run& run : runs_) {
        const double factor = terms[run.feature];
        for (std::size_t term = run.begin; term < run.end; ++term) *next++ = terms[term] * factor;
      }
      out = std::fill_n(out, bias_, 1.0);
      out = std::copy(terms.data() + first_kept_, next, out);
    }
    return std::move(result).finish();
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t /*output*/) const override {
    return std::nullopt;
  }

 private:
  struct Run {
    std::size_t feature;
    std::size_t begin;
    std::size_t end;
  };

  std::size_t bias_;
  std::size_t terms_ = 0;
  std::size_t first_kept_ = 0;
  std::vector<Run> runs_;
};

}  // namespace

StepPointer open_polynomial_features(Fields& fields) { return std::make_unique<PolynomialFeatures>(fields); }

}  // namespace modelkeep::pipeline
