#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "models/network/engine/plan.h"

namespace modelkeep::network {

/// A value of the plan as a layer sees it. Reshaping changes this view and adds no step.
struct Operand {
  ValueId value = input_row;
  Shape shape = {};
  /// How many rows of `shape` one sample has become. Layers treat each of them as a sample of its own.
  std::size_t rows = 1;

  [[nodiscard]] std::size_t size() const { return rows * size_of(shape); }
};

/// Who asks for a step, for the message if it passes a limit.
struct Requester {
  std::string_view name;
  std::string_view path;
};

/// Collects the steps of a plan, and throws InvalidInput for a network that asks for too much. A tiny file
/// can ask for huge padding, upsampling or pooling windows, so the limits grow with the size of the input
/// and of the weights: a small file cannot demand much memory or time.
class PlanBuilder {
 public:
  PlanBuilder(DType dtype, std::size_t input_size);

  /// Raises the limits for the steps that follow.
  void count_weights(std::size_t count) { weight_count_ += count; }

  /// Appends a step and returns its result, which has as many `rows` as the first input.
  Operand append(Operator op, std::span<const Operand> inputs, Shape shape, const Requester& requester);
  Operand activate(const Operand& input, const Activation& activation, const Requester& requester);

  /// Cuts the input row into consecutive parts of these shapes.
  std::vector<Operand> split_input(const std::vector<Shape>& shapes);
  /// Joins whole values, flattened, into one row.
  Operand join(std::vector<Operand> parts);

  /// The plan that computes `output`, after fusion.
  [[nodiscard]] Plan finish(const Operand& output) &&;

 private:
  struct ValueState {
    /// False for the input and for the result of an activation, which cannot absorb another.
    bool can_absorb_activation = false;
    bool has_reader = false;
    std::optional<std::size_t> first_column = {};
  };

  void charge(std::size_t values, double work, const Requester& requester);
  Operand add_step(PlanStep step, std::span<const Operand> inputs, Shape shape);

  Plan plan_;
  std::vector<ValueState> values_;
  std::size_t weight_count_ = 0;
  std::size_t values_charged_ = 0;
  double work_charged_ = 0;
};

}  // namespace modelkeep::network
