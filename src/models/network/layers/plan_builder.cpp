#include "models/network/layers/plan_builder.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/sizes.h"
#include "core/text.h"
#include "modelkeep/error.h"
#include "models/network/engine/fusion.h"
#include "models/network/layers/settings.h"

namespace modelkeep::network {
namespace {

/// A limit for one sample: an amount that any network gets, and more for each input value and each weight.
struct Allowance {
  std::size_t fixed;
  std::size_t per_input;
  std::size_t per_weight;

  [[nodiscard]] std::size_t earned(std::size_t inputs, std::size_t weights) const {
    return per_input * inputs + per_weight * weights;
  }
};

/// The result of one step, whose tables take up to 12 bytes for each value. A layer may make a thousand
/// channels of each input value. The limit is the larger of the fixed and the earned amount.
constexpr Allowance values_of_a_step{.fixed = std::size_t{1} << 22U, .per_input = 1024, .per_weight = 64};
/// The results of all steps together: 32 of the widest steps that the input earns.
constexpr Allowance values_of_all_steps{
    .fixed = std::size_t{1} << 24U, .per_input = 32768, .per_weight = 256};

/// A convolution uses each weight once at every position, and upsampling may multiply the positions.
double work_limit(std::size_t inputs, std::size_t weights) {
  constexpr double fixed_work = 0x1p26;
  constexpr std::size_t fixed_positions = 65536;
  constexpr std::size_t positions_per_input = 64;
  const auto positions = static_cast<double>(fixed_positions + positions_per_input * inputs);
  return fixed_work + static_cast<double>(inputs + weights) * positions;
}

}  // namespace

PlanBuilder::PlanBuilder(DType dtype, std::size_t input_size)
    : plan_{.dtype = dtype, .input_size = input_size}, values_{{.first_column = 0}} {}

Operand PlanBuilder::append(Operator op, std::span<const Operand> inputs, Shape shape,
                            const Requester& requester) {
  const std::size_t limit = std::clamp(values_of_a_step.earned(plan_.input_size, weight_count_),
                                       values_of_a_step.fixed, max_sample_values);
  const std::size_t rows = inputs.front().rows;
  const std::size_t row_size = checked_product(shape).value_or(any_extent);
  if (row_size > limit / rows) {
    throw InvalidInput(
        fmt::format("{} would make samples of shape {}, past this network's limit of {} values",
                    requester.name, shape_text(shape), limit),
        {.field = std::string(requester.path)});
  }
  PlanStep step{std::move(op), {}, inputs.front().size(), rows * row_size};
  // A step's tables can be as large as its input, so a value is charged again for each further reader.
  std::size_t values = step.output_size;
  for (const Operand& input : inputs) values += values_[input.value].has_reader ? input.size() : 0;
  charge(values, work_of(step), requester);
  return add_step(std::move(step), inputs, std::move(shape));
}

Operand PlanBuilder::activate(const Operand& input, const Activation& activation,
                              const Requester& requester) {
  if (activation.is_identity()) return input;
  // The first activation of a result was paid for with that result.
  const ValueState state = values_[input.value];
  if (!state.can_absorb_activation || state.has_reader)
    charge(input.size(), static_cast<double>(input.size()), requester);
  return add_step({Copy(), {}, input.size(), input.size(), activation}, {&input, 1}, input.shape);
}

std::vector<Operand> PlanBuilder::split_input(const std::vector<Shape>& shapes) {
  if (shapes.size() == 1) return {{input_row, shapes.front()}};
  const Operand row{input_row, {plan_.input_size}};
  std::vector<Operand> parts;
  std::size_t first = 0;
  for (const Shape& shape : shapes) {
    const AxisRemap crop{.length = row.size(),
                         .new_length = size_of(shape),
                         .inner = 1,
                         .offset = -static_cast<std::ptrdiff_t>(first)};
    parts.push_back(add_step({crop, {}, row.size(), crop.new_length}, {&row, 1}, shape));
    values_.back().first_column = first;
    first += crop.new_length;
  }
  return parts;
}

Operand PlanBuilder::join(std::vector<Operand> parts) {
  if (parts.size() == 1) return parts.front();
  Concatenation concatenation;
  std::size_t total = 0;
  for (Operand& part : parts) {
    part = {part.value, {part.size()}};
    concatenation.runs.push_back(part.size());
    total += part.size();
  }
  return append(std::move(concatenation), parts, {total}, {"list of outputs", "outputs"});
}

Plan PlanBuilder::finish(const Operand& output) && {
  if (plan_.steps.empty()) add_step({Copy(), {}, output.size(), output.size()}, {&output, 1}, output.shape);
  plan_.output_shape = output.shape;
  if (output.rows > 1) plan_.output_shape.insert(plan_.output_shape.begin(), output.rows);
  return fuse(std::move(plan_));
}

void PlanBuilder::charge(std::size_t values, double work, const Requester& requester) {
  const auto refuse = [&](const std::string& limit) {
    throw InvalidInput(fmt::format("the layers up to this {} pass this network's limit of {} for a sample",
                                   requester.name, limit),
                       {.field = std::string(requester.path)});
  };
  values_charged_ += values;
  work_charged_ += work;
  const std::size_t max_values =
      values_of_all_steps.fixed + values_of_all_steps.earned(plan_.input_size, weight_count_);
  if (values_charged_ > max_values) refuse(counted(max_values, "value"));
  const double max_work = work_limit(plan_.input_size, weight_count_);
  if (work_charged_ > max_work) refuse(fmt::format("{:.0f} operations", max_work));
}

Operand PlanBuilder::add_step(PlanStep step, std::span<const Operand> inputs, Shape shape) {
  for (const Operand& input : inputs) {
    step.inputs.push_back(input.value);
    values_[input.value].has_reader = true;
  }
  step.first_column = values_[inputs.front().value].first_column;
  values_.push_back({.can_absorb_activation = step.activation.is_identity()});
  plan_.steps.push_back(std::move(step));
  return {plan_.steps.size(), std::move(shape), inputs.front().rows};
}

}  // namespace modelkeep::network
