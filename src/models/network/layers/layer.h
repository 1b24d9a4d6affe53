#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "core/sizes.h"
#include "models/network/description.h"
#include "models/network/layers/plan_builder.h"
#include "models/network/layers/settings.h"

namespace modelkeep::network {

/// `values` is empty while the layer is still waiting for its weights.
struct Weight {
  Tensor values;
  Shape shape;
};

/// A layer while it is being lowered, as the functions of layer_families.h see it. It holds a current
/// operand, at first the layer's input: each step that is appended reads it and becomes the new one.
/// Errors name the layer.
class Layer {
 public:
  /// The layer's weights must have passed `check_weights`.
  Layer(const Description& network, const LayerDescription& layer, PlanBuilder& builder,
        std::vector<Operand> inputs);

  /// Checks the layer, appends its steps, and returns its output.
  Operand lower();
  /// Whether a size is shown by neither a setting nor a weight, so that the output's shape is only a guess.
  [[nodiscard]] bool guessed_a_size() const { return guessed_a_size_; }
  /// The shape of each weight that the layer asked for.
  [[nodiscard]] const std::map<std::string, Shape>& weight_shapes() const { return weight_shapes_; }

  [[nodiscard]] const Description& network() const { return *network_; }
  [[nodiscard]] const LayerType& type() const { return *layer_->type; }
  [[nodiscard]] FieldValue operator[](std::string_view setting) const { return (*layer_)[setting]; }
  /// `expected` may hold `any_extent` for sizes that only the weight shows.
  [[nodiscard]] Weight weight(std::string_view name, const Shape& expected);
  /// Empty if the layer's settings leave it out.
  [[nodiscard]] std::optional<Tensor> optional_weight(std::string_view name, const Shape& expected);

  [[nodiscard]] const std::vector<Operand>& inputs() const { return inputs_; }
  /// The shape of one sample of the current operand.
  [[nodiscard]] const Shape& shape() const { return current_.shape; }
  /// The last extent, or 1 for a sample that is a single number.
  [[nodiscard]] std::size_t channels() const { return shape().empty() ? 1 : shape().back(); }
  void expect_rank(std::size_t least, std::size_t most = max_sample_axes) const;
  /// Compares the last extent with a setting that states it, if given.
  void expect_channels(std::string_view setting) const;
  [[noreturn]] void refuse_input(std::string_view expected) const;

  void append(Operator op, Shape output_shape);
  /// Appends a step that reads the current operand and then `others`.
  void append_merge(Operator op, std::span<const Operand> others, Shape output_shape);
  void activate(const Activation& activation);
  void reshape(Shape shape) { current_.shape = std::move(shape); }
  /// Makes a row of its own of each run of `channels()` values.
  void split_into_rows();
  void remap(std::size_t axis, AxisRemap::Mode mode, std::size_t new_length);
  void pad(std::size_t axis, std::size_t before, std::size_t after, double fill = 0);
  void crop(std::size_t axis, std::size_t before, std::size_t new_length);
  void permute(const Shape& order);
  /// Calls `body` while `axes` are moved to the end, in that order, and merged into one.
  void with_axes_last(const Shape& axes, FunctionRef<void()> body);

 private:
  void append_remap(std::size_t axis, AxisRemap remap);
  [[nodiscard]] Requester requester() const { return {type().name, layer_->path}; }

  const Description* network_;
  const LayerDescription* layer_;
  PlanBuilder* builder_;
  std::vector<Operand> inputs_;
  Operand current_;
  std::map<std::string, Shape> weight_shapes_;
  bool guessed_a_size_ = false;
};

}  // namespace modelkeep::network
