#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/buffer.h"
#include "models/pipeline/step.h"
#include "models/rows.h"

namespace modelkeep::pipeline {
namespace {

constexpr std::size_t highest_degree = 1024;

/// Gives the products of its inputs, degree by degree. The terms of one degree are made by multiplying each
/// feature with a run of consecutive terms of the degree below. That gives scikit-learn's order of columns,
/// and also its order of multiplications, so the results have the same bits.
class PolynomialFeatures final : public Step {
 public:
  explicit PolynomialFeatures(Fields& fields)
      : bias_(fields.flag("include_bias", true) ? 1 : 0), precision_(read_precision(fields)) {
    const std::size_t width = fields.count("feature_count", 1, max_listed_width);
    const std::size_t max_degree = fields.count("max_degree", 0, highest_degree);
    const std::size_t min_degree = fields.count("min_degree", 0, max_degree, 0);
    skip_ = fields.flag("interaction_only", false) ? 1 : 0;

    // In the latest degree, starts[i] is the first term that begins with feature i, and starts[width] is the
    // end.
    std::vector<std::size_t> starts(width + 1);
    std::iota(starts.begin(), starts.end(), 0);
    terms_ = width;
    first_kept_ = max_degree == 0 ? width : 0;
    for (std::size_t degree = 2; degree <= max_degree; ++degree) {
      if (degree <= min_degree) first_kept_ = terms_;
      const std::size_t end = starts[width];
      if (starts[0] == end) break;
      for (std::size_t feature = 0; feature < width; ++feature) {
        const std::size_t begin = starts[feature + skip_];
        starts[feature] = terms_;
        if (begin < end) runs_.push_back({feature, begin, end});
        terms_ += end - begin;
        check_width(fields, "max_degree", bias_ + terms_, max_listed_width);
      }
      starts[width] = terms_;
    }
    shape_.inputs.assign(width, ColumnType::number);
    shape_.outputs.assign(bias_ + terms_ - first_kept_, ColumnType::number);
    shape_.total_inside = terms_;
  }

  [[nodiscard]] Tensor run(Method /*method*/, const TensorView& rows, BlockContext& context) const override {
    require_finite(rows);
    const Tensor matrix = as_f64(rows);
    const std::size_t width = shape_.inputs.size();
    TensorBuffer<double> result({rows.shape()[0], shape_.outputs.size()});
    const DType dtype = precision_ == Precision::rows ? context.types.for_arithmetic() : DType::f64;
    context.types = context.types.as_array(dtype);
    std::vector<double> terms(terms_);
    std::vector<std::size_t> last_factors;
    double* out = result.data();
    for (std::size_t row = 0; row < rows.shape()[0]; ++row) {
      std::copy_n(matrix.values<double>().data() + (row * width), width, terms.data());
      if (precision_ == Precision::rows && context.types.is_sparse()) {
        multiply_from_the_left(terms, last_factors, dtype);
      } else {
        multiply_by_runs(terms, dtype);
      }
      out = std::fill_n(out, bias_, 1.0);
      out = std::copy(terms.data() + first_kept_, terms.data() + terms_, out);
    }
    return std::move(result).finish();
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t /*output*/) const override {
    return std::nullopt;
  }

 private:
  /// One feature, and the terms from `begin` to `end` that it multiplies.
  struct Run {
    std::size_t feature;
    std::size_t begin;
    std::size_t end;
  };

  /// `terms` starts with the inputs, and this fills in the products.
  void multiply_by_runs(std::vector<double>& terms, DType dtype) const {
    double* next = terms.data() + shape_.inputs.size();
    for (const Run& run : runs_) {
      const double factor = terms[run.feature];
      double* const products = next;
      for (std::size_t term = run.begin; term < run.end; ++term) *next++ = terms[term] * factor;
      round_all({products, next}, dtype);
    }
  }

  /// The same terms as (a * b) * c in place of a * (b * c), which is how the source multiplies a sparse row.
  /// `last_factors` is room for the last feature in each term.
  void multiply_from_the_left(std::vector<double>& terms, std::vector<std::size_t>& last_factors,
                              DType dtype) const {
    const std::size_t width = shape_.inputs.size();
    last_factors.resize(terms_);
    std::iota(last_factors.begin(), last_factors.begin() + static_cast<std::ptrdiff_t>(width), 0);
    for (std::size_t shorter = 0, next = width; next < terms_; ++shorter) {
      for (std::size_t feature = last_factors[shorter] + skip_; feature < width; ++feature, ++next) {
        const double product = rounded(terms[shorter] * terms[feature], dtype);
        // A product is stored, even if it is zero, unless one of its factors is absent (see Container).
        const bool absent = is_absent_entry(terms[shorter]) || is_absent_entry(terms[feature]);
        terms[next] = absent ? 0.0 : as_stored_entry(product);
        last_factors[next] = feature;
      }
    }
  }

  std::size_t bias_;
  /// 1 if no feature may occur twice in a term, and otherwise 0.
  std::size_t skip_ = 0;
  Precision precision_;
  std::size_t terms_ = 0;
  std::size_t first_kept_ = 0;
  std::vector<Run> runs_;
};

}  // namespace

StepPointer open_polynomial_features(Fields& fields) { return std::make_unique<PolynomialFeatures>(fields); }

}  // namespace modelkeep::pipeline
