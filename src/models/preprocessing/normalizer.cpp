#include <array>
#include <cmath>
#include <limits>

#include "core/numbers.h"
#include "kernels/row_math.h"
#include "models/classical/learned.h"
#include "models/classical/map_entries.h"
#include "models/preprocessing/preprocessing.h"

namespace modelkeep {
namespace {

/// A dense row whose norm is below this is left as it is: ten times the spacing of its dtype at 1.
double least_norm(DType dtype) {
  constexpr double half_epsilon = 0x1p-10;
  if (dtype == DType::f16) return 10 * half_epsilon;
  return 10 * (dtype == DType::f32 ? std::numeric_limits<float>::epsilon()
                                   : std::numeric_limits<double>::epsilon());
}

/// Divides each row by its norm.
class Normalizer : public Rescaling {
 public:
  static constexpr std::array learned{"feature_count"};
  static void check_settings(Fields& fields) {
    read_power(fields, false);
    (void)read_precision(fields);
  }

  explicit Normalizer(Fields& fields)
      : features_(fields.count("feature_count", 1, max_features)),
        power_(read_power(fields, true)),
        follows_rows_(read_precision(fields) == Precision::rows) {}

  [[nodiscard]] Signature signature() const override {
    return {.methods = {Method::transform}, .input_width = features_, .transformed_width = features_};
  }

  [[nodiscard]] Block run_any(Method /*method*/, const Block& rows, BlockContext& context) const override {
    // Unlike the scalers, the source makes an array of the rows first, so Arrow's floats keep their width.
    const CellTypes array = context.types.as_array(context.types.joined());
    const DType dtype = follows_rows_ ? array.for_arithmetic() : DType::f64;
    // The norm of a sparse row stays a double, and only one of 0 leaves the row as it is.
    const bool sparse = follows_rows_ && context.types.is_sparse();
    const double least = sparse ? std::numeric_limits<double>::denorm_min() : least_norm(dtype);
    context.types = context.types.as_array(dtype);
    const auto normalize = [&](const RowBlock& block, double* out) {
      for (std::size_t i = 0; i < block.count; ++i) {
        const auto row = block.sparse != nullptr ? block.sparse->row(i).values : block.row(i);
        const double norm = sparse ? sparse_norm(row, dtype)
                                   : rounded_norm(kernels::row_norm(row.data(), row.size(), power_), dtype);
        if (std::isinf(norm)) block.refuse_overflow(i);
        kernels::divide(row.data(), row.size(), norm < least ? 1 : norm, out);
        round_all({out, row.size()}, dtype);
        out += row.size();
      }
    };
    if (rows.sparse() != nullptr) return map_entries(*rows.sparse(), {}, normalize);
    return map_rows(rows, {}, features_, normalize);
  }

 private:
  static double read_power(Fields& fields, bool fitted) {
    (void)fields.choice("norm", {"l1", "l2", "max", "lp"}, 1);
    const std::string_view norm = fields.text("norm", "l2");
    const double power = fields.number("power", Range::above(0), unless_fitted(fitted && norm == "lp", 2.0));
    if (norm == "lp") return power;
    return norm == "l1" ? 1 : norm == "l2" ? 2 : infinity;
  }

  /// The source adds up a sparse row in order. Each square is rounded to `dtype`, and may underflow there,
  /// but their sum is a double.
  [[nodiscard]] double sparse_norm(std::span<const double> row, DType dtype) const {
    if (power_ != 1 && power_ != 2) return kernels::row_norm(row.data(), row.size(), power_);
    double sum = 0;
    for (const double value : row) sum += power_ == 1 ? std::abs(value) : rounded(value * value, dtype);
    return power_ == 1 ? sum : std::sqrt(sum);
  }

  /// The Euclidean norm is the root of a sum that is itself held in `dtype`, and may overflow there.
  [[nodiscard]] double rounded_norm(double norm, DType dtype) const {
    if (dtype == DType::f64) return norm;
    return rounded(power_ == 2 ? std::sqrt(rounded(norm * norm, dtype)) : norm, dtype);
  }

  std::size_t features_;
  double power_;
  bool follows_rows_;
};

}  // namespace

std::unique_ptr<Predictor> open_normalizer(Fields& fields) { return open_learned<Normalizer>(fields); }

}  // namespace modelkeep
