#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/buffer.h"
#include "models/classical/blocks.h"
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
    shape_.inputs = {width, ColumnType::number};
    shape_.outputs = {bias_ + terms_ - first_kept_, ColumnType::number};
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

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    if (rows.sparse() == nullptr || precision_ != Precision::rows || !context.types.is_sparse())
      return Step::run_any(method, rows, context);
    const DType dtype = context.types.for_arithmetic();
    context.types = context.types.as_array(dtype);
    // A row with many entries has nearly all the terms.
    context.note_dense_row(shape_.outputs.size());
    return multiply_entries(*rows.sparse(), dtype);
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

  /// In the order of `multiply_from_the_left`, the terms that extend a shorter one by a factor stand
  /// together. For each term that has any, this gives the position of the one with feature 0, had there been
  /// one.
  [[nodiscard]] std::vector<std::size_t> find_extensions() const {
    const std::size_t width = shape_.inputs.size();
    std::vector<std::size_t> last_factors(width);
    std::iota(last_factors.begin(), last_factors.end(), 0);
    std::vector<std::size_t> origins;
    while (last_factors.size() < terms_) {
      const std::size_t least = last_factors[origins.size()] + skip_;
      origins.push_back(last_factors.size() - least);
      for (std::size_t feature = least; feature < width; ++feature) last_factors.push_back(feature);
    }
    return origins;
  }

  /// The terms of `multiply_from_the_left` that have no absent factor.
  [[nodiscard]] SparseBlock multiply_entries(const SparseBlock& rows, DType dtype) const {
    struct Term {
      std::size_t position;
      double value;
      std::size_t last_factor;
    };
    const std::vector<std::size_t>& origins = extensions_.get([this] { return find_extensions(); });
    // This only refuses NaN and infinity.
    for_each_block(rows, {.takes_sparse = true}, [](const RowBlock& /*block*/) {});
    SparseBuilder result(shape_.outputs.size(), rows.rows());
    std::vector<Term> terms;
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      const SparseRow entries = rows.row(row);
      terms.clear();
      for (std::size_t i = 0; i < entries.size(); ++i) {
        if (!is_absent_entry(entries.values[i]))
          terms.push_back({entries.columns[i], entries.values[i], terms.size()});
      }
      const std::size_t factors = terms.size();
      for (std::size_t shorter = 0; shorter < terms.size() && terms[shorter].position < origins.size();
           ++shorter) {
        const Term term = terms[shorter];
        for (std::size_t i = term.last_factor + skip_; i < factors; ++i) {
          terms.push_back({origins[term.position] + terms[i].position,
                           as_stored_entry(rounded(term.value * terms[i].value, dtype)), i});
        }
      }
      if (bias_ == 1) result.add(0, 1);
      for (const Term& term : terms) {
        if (term.position >= first_kept_) result.add(bias_ + term.position - first_kept_, term.value);
      }
      result.end_row();
    }
    return std::move(result).finish();
  }

  std::size_t bias_;
  /// 1 if no feature may occur twice in a term, and otherwise 0.
  std::size_t skip_ = 0;
  Precision precision_;
  std::size_t terms_ = 0;
  std::size_t first_kept_ = 0;
  std::vector<Run> runs_;
  Lazy<std::vector<std::size_t>> extensions_;
};

}  // namespace

StepPointer open_polynomial_features(Fields& fields) { return std::make_unique<PolynomialFeatures>(fields); }

}  // namespace modelkeep::pipeline
