#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "core/function_ref.h"
#include "core/sizes.h"
#include "models/network/engine/steps.h"
#include "models/network/layers/layer_types.h"
#include "models/network/layers/setting.h"

namespace modelkeep::network {

/// A plan while its layers are being added.
struct Draft {
  /// Its `output_shape` is that of the layers so far.
  Plan plan;
  Conventions conventions = Conventions::rustyml;
  bool documented_linear_layout = false;
  /// Whether layers may still lack their weights; the steps are then of no use.
  bool partial = false;
  std::size_t tensor_count = 0;
  std::size_t weight_count = 0;
  std::size_t values_computed = 0;
  double work = 0;
};

/// Thrown in a partial draft when a size is shown by neither a setting nor a weight.
struct SizeUnknown {};

struct Weight {
  Tensor values;
  Shape shape;
};

/// One layer's view of the draft: its settings and weights, the shape that reaches it, and the
/// steps that it appends. Errors name the layer.
class Layer {
 public:
  Layer(Draft& draft, const Value& layer, std::size_t index);

  /// Checks the layer and appends its steps.
  void lower();

  [[nodiscard]] const LayerType& type() const { return *type_; }
  [[nodiscard]] Draft& draft() const { return *draft_; }
  [[nodiscard]] Setting operator[](std::string_view setting) const;
  /// `expected` may hold `any_extent` for sizes that only the weight shows.
  [[nodiscard]] Weight weight(std::string_view name, const Shape& expected) const;
  /// Empty if the layer's settings leave it out.
  [[nodiscard]] std::optional<Tensor> optional_weight(std::string_view name, const Shape& expected) const;

  [[nodiscard]] const Shape& shape() const { return draft_->plan.output_shape; }
  /// The last extent, or 1 for a sample that is a single number.
  [[nodiscard]] std::size_t channels() const { return shape().empty() ? 1 : shape().back(); }
  void expect_rank(std::size_t least, std::size_t most = max_sample_axes) const;
  /// Compares the last extent with a setting that states it, if given.
  void expect_channels(std::string_view setting) const;
  [[noreturn]] void refuse_input(std::string_view expected) const;

  void append(Operator op, Shape output_shape);
  void reshape(Shape shape);
  /// Fused into the step before where possible.
  void activate(const Activation& activation);
  void resample(std::size_t axis, Resampling::Mode mode, std::size_t new_length);
  void pad(std::size_t axis, std::size_t before, std::size_t after, double fill = 0);
  void crop(std::size_t axis, std::size_t before, std::size_t new_length);
  void permute(const Shape& order);
  /// Calls `body` while `axes` are moved to the end, in that order, and merged into one.
  void with_axes_last(const Shape& axes, FunctionRef<void()> body);

 private:
  void check_weight_names();
  void check_declared_input() const;
  void append_resampling(std::size_t axis, Resampling resampling);
  [[nodiscard]] const Tensor* find_weight(std::string_view name) const;
  [[nodiscard]] std::string weight_path(std::string_view name) const;

  Draft* draft_;
  std::size_t index_;
  const LayerType* type_;
  const Record* record_;
  const Record* weights_ = nullptr;
};

}  // namespace modelkeep::network
