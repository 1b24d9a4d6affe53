#include "models/network/engine/plan.h"

#include <algorithm>

namespace modelkeep::network {
namespace {

/// What a time step costs however few its units are.
constexpr double least_work_of_time_step = 64;

double real(std::size_t size) { return static_cast<double>(size); }

double cells_read(const Window& window) {
  double cells = real(window.channels);
  for (std::size_t axis = 0; axis < window.size.size(); ++axis)
    cells *= real(window.positions[axis]) * real(window.size[axis]);
  return cells;
}

}  // namespace

bool is_plain_product_of_input(const PlanStep& step) {
  const auto* product = std::get_if<Product>(&step.op);
  return product != nullptr && product->depth == step.input_size && !step.affine &&
         step.inputs == std::vector{input_row};
}

double work_of(const PlanStep& step) {
  if (const auto* product = std::get_if<Product>(&step.op))
    return real(step.input_size) * real(product->columns);
  if (const auto* pooling = std::get_if<Pooling>(&step.op)) return cells_read(pooling->window);
  if (const auto* convolution = std::get_if<Convolution>(&step.op)) {
    const bool depthwise = convolution->mode == Convolution::Mode::depthwise;
    return cells_read(convolution->window) * real(depthwise ? 1 : convolution->channels);
  }
  if (const auto* recurrence = std::get_if<Recurrence>(&step.op)) {
    const double weights = real(recurrence->kernel.size() + recurrence->recurrent_kernel.size());
    return real(recurrence->length) * std::max(weights, least_work_of_time_step);
  }
  return real(step.output_size);
}

}  // namespace modelkeep::network
