// The four scalers. Each shifts and scales every column, and they differ only in the names of their fields
// and in the order of the two operations.

#include <array>
#include <vector>

#include "kernels/row_math.h"
#include "models/classical/blocks.h"
#include "models/classical/learned.h"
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

  [[nodiscard]] Tensor run_block(Method method, const TensorView& rows,
                                 BlockContext& context) const override {
    const SourceRules& rules = settings_.source;
    const bool forward = method == Method::transform;
    const bool sparse = rules.only_scales_sparse && context.types.is_sparse();
    const DType dtype = rules.precision == Precision::float64 ? DType::f64 : context.types.for_arithmetic();
    context.types = context.types.as_array(dtype);
    const std::vector<Pass> passes =
        sparse ? sparse_passes(forward) : rounded_passes(forward == divides_, dtype);
    const BlockPlan plan{.accepted = {.missing = rules.allow_missing}};
    return map_rows(rows, plan, scale_.size(), [&](const RowBlock& block, double* out) {
      const std::span results(out, block.count * block.stride);
      if (passes.empty()) scale_in_one_pass(forward == divides_, block, out);
      for (const Pass& pass : passes) {
        kernels::scale_rows(pass.operation, &pass == passes.data() ? block.values : out, block.count,
                            block.stride, pass.operands.data(), pass.operands.data(), out);
        round_all(results, dtype);
      }
      if (forward && settings_.clip)
        kernels::clamp(out, results.size(), rounded(settings_.low, dtype), rounded(settings_.high, dtype));
    });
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
  /// One operation on every value, with an operand for each column, after which the results are rounded.
  struct Pass {
    Scaling operation;
    std::vector<double> operands;
  };

  void scale_in_one_pass(bool divides, const RowBlock& block, double* out) const {
    kernels::scale_rows(divides ? Scaling::subtract_divide : Scaling::multiply_add, block.values, block.count,
                        block.stride, (divides ? shift_ : scale_).data(), (divides ? scale_ : shift_).data(),
                        out);
  }

  /// The two operations apart, for a dtype that needs rounding between them. There are none for f64.
  [[nodiscard]] std::vector<Pass> rounded_passes(bool divides, DType dtype) const {
    if (dtype == DType::f64) return {};
    Pass shift{Scaling::subtract, shift_};
    Pass scale{divides ? Scaling::divide : Scaling::multiply, scale_};
    if (settings_.source.precision == Precision::rows_and_parameters) {
      round_all(shift.operands, dtype);
      round_all(scale.operands, dtype);
    }
    if (divides) return {std::move(shift), std::move(scale)};
    for (double& operand : shift.operands) operand = -operand;
    return {std::move(scale), std::move(shift)};
  }

  /// A shift would fill in a sparse matrix's zeros, so there is none. Its values are multiplied by the
  /// reciprocal of the scale, which can differ from a division in the last bit.
  [[nodiscard]] std::vector<Pass> sparse_passes(bool forward) const {
    Pass scale{Scaling::multiply, scale_};
    if (forward != divides_) return {std::move(scale)};
    for (double& operand : scale.operands)
      operand = rounded(1 / operand, settings_.source.float32_scale ? DType::f32 : DType::f64);
    return {std::move(scale)};
  }

  Settings settings_;
  bool divides_;
  std::vector<double> scale_;
  std::vector<double> shift_;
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
