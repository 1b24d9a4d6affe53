// The four scalers. Each shifts and scales every column, and they differ only in the names of their fields
// and in the order of the two operations.

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "core/lazy.h"
#include "kernels/row_math.h"
#include "models/classical/learned.h"
#include "models/classical/map_entries.h"
#include "models/preprocessing/preprocessing.h"

namespace modelkeep {
namespace {

using kernels::Scaling;

class Scaler : public Rescaling {
 public:
  [[nodiscard]] Signature signature() const override {
    return {.methods = {Method::transform, Method::inverse_transform},
            .input_width = scale_.size(),
            .transformed_width = scale_.size(),
            .column_wise = true};
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    const SourceRules& rules = settings_.source;
    const Mode mode{
        .forward = method == Method::transform,
        .only_scales = rules.only_scales_sparse && context.types.is_sparse(),
        .dtype = rules.precision == Precision::float64 ? DType::f64 : context.types.for_arithmetic()};
    context.types = context.types.as_array(mode.dtype);
    const Recipe& recipe = recipes_.at(mode.index()).get([&] { return make_recipe(mode); });
    const AcceptedValues accepted{.missing = rules.allow_missing};
    if (rows.sparse() != nullptr && recipe.keeps_zeros) {
      return map_entries(*rows.sparse(), accepted, [&](const RowBlock& block, double* out) {
        scale_entries(recipe, *block.sparse, out);
      });
    }
    return map_rows(rows, {.accepted = accepted}, scale_.size(),
                    [&](const RowBlock& block, double* out) { scale_cells(recipe, block, out); });
  }

 protected:
  /// How the library that fitted the scaler treats unusual rows. All four kinds have these fields.
  struct SourceRules {
    explicit SourceRules(Fields& fields)
        : allow_missing(fields.flag("allow_missing", false)),
          precision(read_precision(fields, Precision::rows_and_parameters)),
          only_scales_sparse(fields.flag("only_scales_sparse", false)),
          float32_scale(fields.flag("float32_scale", false)) {}

    bool allow_missing;
    Precision precision;
    bool only_scales_sparse;
    bool float32_scale;
  };

  struct Settings {
    SourceRules source;
    bool shifts = true;
    bool scales = true;
    bool clip = false;
    double low = -1;
    double high = 1;
  };

  /// Whether `transform` is x * scale + shift or (x - shift) / scale.
  enum class Direction : bool { multiplies, divides };

  /// `shift` is the name of the field to shift by, or empty if there is none. `statistics` are the names of
  /// optional fields that change no answer.
  Scaler(Fields& fields, const Settings& settings, Direction direction, std::string_view shift,
         std::initializer_list<std::string_view> statistics)
      : settings_(settings),
        divides_(direction == Direction::divides),
        scale_(fields.tensor("scale", DType::f64, {any_extent}).to_doubles()) {
    const std::size_t features = scale_.size();
    if (features == 0) fields.refuse("scale", "at least one value");
    if (!shift.empty()) shift_ = fields.tensor(shift, DType::f64, {features}).to_doubles();
    if (shift.empty() || !settings.shifts) shift_.assign(features, 0);
    if (!settings.scales) scale_.assign(features, 1);
    for (const std::string_view name : statistics) fields.optional_tensor(name, DType::f64, {features});
  }

 private:
  /// All that decides which operations a call makes.
  struct Mode {
    static constexpr std::size_t count = 12;

    bool forward;
    bool only_scales;
    DType dtype;

    [[nodiscard]] std::size_t index() const {
      return (forward ? 1U : 0U) + (only_scales ? 2U : 0U) +
             (dtype == DType::f32   ? 4U
              : dtype == DType::f16 ? 8U
                                    : 0U);
    }
  };

  /// One or two operations on every value, with operands for each column. The results are then rounded.
  struct Pass {
    Scaling operation;
    std::vector<double> first;
    std::vector<double> second = {};
  };

  struct Recipe {
    Mode mode;
    std::vector<Pass> passes;
    /// Whether an absent entry stays one in every column, so that sparse rows can stay sparse.
    bool keeps_zeros = false;
  };

  [[nodiscard]] Recipe make_recipe(Mode mode) const {
    Recipe recipe{mode, mode.only_scales ? sparse_passes(mode.forward)
                                         : dense_passes(mode.forward == divides_, mode.dtype)};
    std::vector<double> zeros(scale_.size());
    scale_cells(recipe, {zeros.data(), 1, zeros.size()}, zeros.data());
    recipe.keeps_zeros = std::ranges::all_of(zeros, is_absent_entry);
    return recipe;
  }

  void scale_cells(const Recipe& recipe, const kernels::StridedRows<double>& rows, double* out) const {
    const std::span results(out, rows.count * rows.stride);
    const double* values = rows.values;
    for (const Pass& pass : recipe.passes) {
      kernels::scale_rows(pass.operation, std::exchange(values, out), rows.count, rows.stride,
                          pass.first.data(), pass.second.data(), out);
      round_all(results, recipe.mode.dtype);
    }
    clip(recipe.mode, results);
  }

  /// The entries go through the same kernel as one long row, whose operands are those of their columns.
  void scale_entries(const Recipe& recipe, const SparseBlock& rows, double* out) const {
    const auto columns = rows.columns();
    const std::span results(out, columns.size());
    const Scratch<double> first(columns.size());
    const Scratch<double> second(columns.size());
    const double* values = rows.values().data();
    for (const Pass& pass : recipe.passes) {
      for (std::size_t i = 0; i < columns.size(); ++i) first[i] = pass.first[columns[i]];
      for (std::size_t i = 0; i < columns.size() && !pass.second.empty(); ++i)
        second[i] = pass.second[columns[i]];
      kernels::scale_rows(pass.operation, std::exchange(values, out), 1, columns.size(), first.data(),
                          second.data(), out);
      round_all(results, recipe.mode.dtype);
    }
    clip(recipe.mode, results);
  }

  void clip(Mode mode, std::span<double> values) const {
    if (mode.forward && settings_.clip)
      kernels::clamp(values.data(), values.size(), rounded(settings_.low, mode.dtype),
                     rounded(settings_.high, mode.dtype));
  }

  /// The two operations are apart for a dtype that needs rounding between them.
  [[nodiscard]] std::vector<Pass> dense_passes(bool divides, DType dtype) const {
    if (dtype == DType::f64)
      return {divides ? Pass{Scaling::subtract_divide, shift_, scale_}
                      : Pass{Scaling::multiply_add, scale_, shift_}};
    Pass shift{Scaling::subtract, shift_};
    Pass scale{divides ? Scaling::divide : Scaling::multiply, scale_};
    if (settings_.source.precision == Precision::rows_and_parameters) {
      round_all(shift.first, dtype);
      round_all(scale.first, dtype);
    }
    if (divides) return {std::move(shift), std::move(scale)};
    for (double& operand : shift.first) operand = -operand;
    return {std::move(scale), std::move(shift)};
  }

  /// A shift would fill in a sparse matrix's zeros, so there is none. Its values are multiplied by the
  /// reciprocal of the scale, which can differ from a division in the last bit.
  [[nodiscard]] std::vector<Pass> sparse_passes(bool forward) const {
    Pass scale{Scaling::multiply, scale_};
    if (forward != divides_) return {std::move(scale)};
    for (double& operand : scale.first)
      operand = rounded(1 / operand, settings_.source.float32_scale ? DType::f32 : DType::f64);
    return {std::move(scale)};
  }

  Settings settings_;
  bool divides_;
  std::vector<double> scale_;
  std::vector<double> shift_;
  /// By Mode::index.
  std::array<Lazy<Recipe>, Mode::count> recipes_;
};

class StandardScaler : public Scaler {
 public:
  static constexpr std::array learned{"mean", "scale", "variance"};
  static Settings check_settings(Fields& fields) {
    return {SourceRules(fields), fields.flag("with_mean", true), fields.flag("with_std", true)};
  }
  explicit StandardScaler(Fields& fields)
      : Scaler(fields, check_settings(fields), Direction::divides, "mean", {"variance"}) {}
};

class RobustScaler : public Scaler {
 public:
  static constexpr std::array learned{"center", "scale"};
  static Settings check_settings(Fields& fields) {
    return {SourceRules(fields), fields.flag("with_centering", true), fields.flag("with_scaling", true)};
  }
  explicit RobustScaler(Fields& fields)
      : Scaler(fields, check_settings(fields), Direction::divides, "center", {}) {}
};

class MaxAbsScaler : public Scaler {
 public:
  static constexpr std::array learned{"scale", "max_abs"};
  static Settings check_settings(Fields& fields) {
    return {.source = SourceRules(fields), .clip = fields.flag("clip", false)};
  }
  explicit MaxAbsScaler(Fields& fields)
      : Scaler(fields, check_settings(fields), Direction::divides, {}, {"max_abs"}) {}
};

class MinMaxScaler : public Scaler {
 public:
  static constexpr std::array learned{"scale", "offset", "data_min", "data_max"};
  static Settings check_settings(Fields& fields) {
    const Settings settings{.source = SourceRules(fields),
                            .clip = fields.flag("clip", false),
                            .low = fields.number("range_min", Range::finite(), 0),
                            .high = fields.number("range_max", Range::finite(), 1)};
    if (settings.high <= settings.low) fields.refuse("range_max", "a number above range_min");
    return settings;
  }
  explicit MinMaxScaler(Fields& fields)
      : Scaler(fields, check_settings(fields), Direction::multiplies, "offset", {"data_min", "data_max"}) {}
};

}  // namespace

std::unique_ptr<Predictor> open_standard_scaler(Fields& fields) {
  return open_learned<StandardScaler>(fields);
}
std::unique_ptr<Predictor> open_robust_scaler(Fields& fields) { return open_learned<RobustScaler>(fields); }
std::unique_ptr<Predictor> open_max_abs_scaler(Fields& fields) { return open_learned<MaxAbsScaler>(fields); }
std::unique_ptr<Predictor> open_min_max_scaler(Fields& fields) { return open_learned<MinMaxScaler>(fields); }

}  // namespace modelkeep
