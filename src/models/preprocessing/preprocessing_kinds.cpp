#include <array>
#include <cmath>

#include "kernels/row_math.h"
#include "models/classical/blocks.h"
#include "models/classical/learned.h"
#include "models/kinds.h"

namespace modelkeep {
namespace {

using kernels::Scaling;

/// A transform that gives a value for each input, under the input's name.
class ColumnWise : public Predictor {
 public:
  [[nodiscard]] std::vector<std::string> transformed_names(
      const std::vector<std::string>& inputs) const override {
    return inputs;
  }
};

/// Shifts and scales each column. The four kinds differ in their fields, and in the order of the two steps.
class Scaler : public ColumnWise {
 public:
  [[nodiscard]] Signature signature() const override {
    return {.methods = {Method::transform, Method::inverse_transform},
            .input_width = scale_.size(),
            .transformed_width = scale_.size()};
  }

  [[nodiscard]] Tensor run(Method method, const TensorView& rows) const override {
    const bool forward = method == Method::transform;
    const BlockPlan plan{.accepted = {.missing = settings_.allow_missing}};
    return map_rows(rows, plan, scale_.size(), [&](const RowBlock& block, double* out) {
      if (forward == divides_) {
        kernels::scale_rows(Scaling::subtract_divide, block.values, block.count, block.stride, shift_.data(),
                            scale_.data(), out);
      } else {
        kernels::scale_rows(Scaling::multiply_add, block.values, block.count, block.stride, scale_.data(),
                            shift_.data(), out);
      }
      if (forward && settings_.clip)
        kernels::clamp(out, block.count * block.stride, settings_.low, settings_.high);
    });
  }

 protected:
  struct Settings {
    bool allow_missing = false;
    bool shifts = true;
    bool scales = true;
    bool clip = false;
    double low = -1;
    double high = 1;
  };

  /// Which way `transform` goes: (x - shift) / scale, or x scale + shift.
  enum class Direction : bool { multiplies, divides };

  /// `shift` names a field or is empty, and `statistics` are optional fields that change no answer.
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

  static bool allows_missing(Fields& fields) { return fields.flag("allow_missing", false); }

 private:
  Settings settings_;
  bool divides_;
  std::vector<double> scale_;
  std::vector<double> shift_;
};

class StandardScaler : public Scaler {
 public:
  static constexpr std::array learned{"mean", "scale", "variance"};
  static Settings check_settings(Fields& fields) {
    return {allows_missing(fields), fields.flag("with_mean", true), fields.flag("with_std", true)};
  }
  explicit StandardScaler(Fields& fields)
      : Scaler(fields, check_settings(fields), Direction::divides, "mean", {"variance"}) {}
};

class RobustScaler : public Scaler {
 public:
  static constexpr std::array learned{"center", "scale"};
  static Settings check_settings(Fields& fields) {
    return {allows_missing(fields), fields.flag("with_centering", true), fields.flag("with_scaling", true)};
  }
  explicit RobustScaler(Fields& fields)
      : Scaler(fields, check_settings(fields), Direction::divides, "center", {}) {}
};

class MaxAbsScaler : public Scaler {
 public:
  static constexpr std::array learned{"scale", "max_abs"};
  static Settings check_settings(Fields& fields) {
    return {.allow_missing = allows_missing(fields), .clip = fields.flag("clip", false)};
  }
  explicit MaxAbsScaler(Fields& fields)
      : Scaler(fields, check_settings(fields), Direction::divides, {}, {"max_abs"}) {}
};

class MinMaxScaler : public Scaler {
 public:
  static constexpr std::array learned{"scale", "offset", "data_min", "data_max"};
  static Settings check_settings(Fields& fields) {
    const Settings settings{.allow_missing = allows_missing(fields),
                            .clip = fields.flag("clip", false),
                            .low = fields.number("range_min", Range::finite(), 0),
                            .high = fields.number("range_max", Range::finite(), 1)};
    if (settings.high <= settings.low) fields.refuse("range_max", "a number above range_min");
    return settings;
  }
  explicit MinMaxScaler(Fields& fields)
      : Scaler(fields, check_settings(fields), Direction::multiplies, "offset", {"data_min", "data_max"}) {}
};

class Normalizer : public ColumnWise {
 public:
  static constexpr std::array learned{"feature_count"};
  static void check_settings(Fields& fields) { read_power(fields, false); }

  explicit Normalizer(Fields& fields)
      : features_(fields.count("feature_count", 1, max_features)), power_(read_power(fields, true)) {}

  [[nodiscard]] Signature signature() const override {
    return {.methods = {Method::transform}, .input_width = features_, .transformed_width = features_};
  }

  [[nodiscard]] Tensor run(Method /*method*/, const TensorView& rows) const override {
    return map_rows(rows, {}, features_, [this](const RowBlock& block, double* out) {
      for (std::size_t i = 0; i < block.count; ++i) {
        const double* const row = block.row(i).data();
        const double norm = kernels::row_norm(row, features_, power_);
        if (std::isinf(norm)) block.refuse_overflow(i);
        kernels::divide(row, features_, norm < 10 * std::numeric_limits<double>::epsilon() ? 1 : norm,
                        out + i * features_);
      }
    });
  }

 private:
  static double read_power(Fields& fields, bool fitted) {
    constexpr std::size_t lp = 3;
    const std::size_t norm = fields.choice("norm", {"l1", "l2", "max", "lp"}, 1);
    const double power = fields.number("power", Range::above(0), unless_fitted(fitted && norm == lp, 2.0));
    return std::array{1.0, 2.0, std::numeric_limits<double>::infinity(), power}.at(norm);
  }

  std::size_t features_;
  double power_;
};

}  // namespace

std::vector<Kind> preprocessing_kinds() {
  return {{"standard_scaler", open_learned<StandardScaler>},
          {"robust_scaler", open_learned<RobustScaler>},
          {"max_abs_scaler", open_learned<MaxAbsScaler>},
          {"min_max_scaler", open_learned<MinMaxScaler>},
          {"normalizer", open_learned<Normalizer>}};
}

}  // namespace modelkeep
