// Operations that read several values: combining two element by element, and joining any number.

#include <algorithm>

#include "kernels/layers.h"
#include "models/network/engine/operation.h"

namespace modelkeep::network {
namespace {

/// How one side of an Elementwise is read when the output is cut into lines.
struct BroadcastSide {
  /// Where each line starts within a sample.
  std::vector<std::uint32_t> starts;
  /// Whether one value serves a whole line.
  bool repeats;
  std::size_t sample_size;

  template <class T>
  [[nodiscard]] kernels::Side<T> line(const T* values, std::size_t sample, std::size_t index) const {
    return {values + sample * sample_size + starts[index], repeats};
  }
};

/// The first axis of a line. A line is as many of the last axes as can be walked in one loop, which needs
/// each side either to have all of them or to be stretched along all of them.
std::size_t first_axis_of_line(const Elementwise& op) {
  std::size_t line = 1;
  std::size_t left = 1;
  std::size_t right = 1;
  for (std::size_t axis = op.shape.size(); axis-- > 0;) {
    line *= op.shape[axis];
    left *= op.left[axis];
    right *= op.right[axis];
    if ((left != 1 && left != line) || (right != 1 && right != line)) return axis + 1;
  }
  return 0;
}

BroadcastSide broadcast_side(const Shape& side, const Shape& output, std::size_t line_axis) {
  const auto split = static_cast<std::ptrdiff_t>(line_axis);
  return {.starts = grid_offsets({output.begin(), output.begin() + split}, broadcast_strides(side)),
          .repeats = size_of({side.begin() + split, side.end()}) == 1,
          .sample_size = size_of(side)};
}

}  // namespace

template <class T>
Operation<T> prepare(const Elementwise& op, const PlanStep& step, PackedWeights& /*packed*/) {
  const auto divisor = static_cast<T>(op.divisor);
  if (op.left == op.right) {
    return {[how = op.combination, divisor, size = step.output_size](const Batch<T>& batch) {
      kernels::LayerKernels<T>::best().combine(how, {batch.inputs[0]}, {batch.inputs[1]}, divisor,
                                               batch.samples * size, batch.out);
    }};
  }
  const std::size_t line_axis = first_axis_of_line(op);
  return {[how = op.combination, divisor, size = step.output_size,
           left = broadcast_side(op.left, op.shape, line_axis),
           right = broadcast_side(op.right, op.shape, line_axis)](const Batch<T>& batch) {
    const auto combine = kernels::LayerKernels<T>::best().combine;
    const std::size_t length = size / left.starts.size();
    T* out = batch.out;
    for (std::size_t sample = 0; sample < batch.samples; ++sample) {
      for (std::size_t line = 0; line < left.starts.size(); ++line, out += length) {
        combine(how, left.line(batch.inputs[0], sample, line), right.line(batch.inputs[1], sample, line),
                divisor, length, out);
      }
    }
  }};
}

template <class T>
Operation<T> prepare(const Concatenation& op, const PlanStep& step, PackedWeights& /*packed*/) {
  return {[runs = op.runs, turns = step.input_size / op.runs.front()](const Batch<T>& batch) {
    T* out = batch.out;
    for (std::size_t turn = 0; turn < batch.samples * turns; ++turn) {
      for (std::size_t i = 0; i < runs.size(); ++i)
        out = std::copy_n(batch.inputs[i] + turn * runs[i], runs[i], out);
    }
  }};
}

MODELKEEP_INSTANTIATE_OPERATION(Elementwise);
MODELKEEP_INSTANTIATE_OPERATION(Concatenation);

}  // namespace modelkeep::network
