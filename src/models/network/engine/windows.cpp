// Dense products, convolutions and pooling. A window is never copied out of the input: two tables of
// offsets, one for where each window starts and one for the cells ("taps") within a window, let the kernels
// read it in place. A plain convolution is then a matrix product whose rows are the windows.

#include <algorithm>

#include "core/parallel.h"
#include "core/sizes.h"
#include "kernels/dense.h"
#include "kernels/layers.h"
#include "models/network/engine/operation.h"

namespace modelkeep::network {
namespace {

using kernels::PackedMatrix;

// A multiple of the kernels' tile height.
constexpr std::size_t rows_per_block = 48;
constexpr std::size_t multiplications_per_block_task = 2'000'000;

struct WindowOffsets {
  explicit WindowOffsets(const Window& window)
      : starts(offsets(window, window.positions, window.strides)),
        taps(offsets(window, window.size, window.dilation)),
        channels(window.channels) {}

  static std::vector<std::uint32_t> offsets(const Window& window, const Shape& counts, const Shape& spacing) {
    Shape steps = strides_of(window.extents, window.channels);
    for (std::size_t axis = 0; axis < steps.size(); ++axis) steps[axis] *= spacing[axis];
    return grid_offsets(counts, steps);
  }

  [[nodiscard]] kernels::Windows view() const { return {starts, taps, channels}; }

  std::vector<std::uint32_t> starts;
  std::vector<std::uint32_t> taps;
  std::size_t channels;
};

/// Shares the rows among threads. That helps when there are too few samples to keep every thread busy;
/// otherwise the pool is already taken, and this thread does all the rows.
template <class T>
void multiply_shared(const kernels::StridedRows<T>& rows, const PackedMatrix<T>& weights, T* out,
                     kernels::Activation activation) {
  const std::size_t columns = weights.columns();
  const std::size_t blocks =
      ceil_div(multiplications_per_block_task, weights.depth() * columns * rows_per_block);
  parallel_for(rows.count, blocks * rows_per_block, [&](std::size_t begin, std::size_t end) {
    kernels::StridedRows<T> part = rows;
    part.count = end - begin;
    if (part.row_offsets != nullptr) {
      part.row_offsets += begin;
    } else {
      part.values += begin * rows.stride;
    }
    kernels::multiply(part, weights, out + begin * columns, columns, {activation});
  });
}

/// Runs `body(in, out)` for each sample.
template <class T, class Body>
auto for_each_sample(const PlanStep& step, Body body) {
  return [body = std::move(body), in_size = step.input_size,
          out_size = step.output_size](const Batch<T>& batch) {
    for (std::size_t i = 0; i < batch.samples; ++i) {
      body(batch.in + i * in_size, batch.out + i * out_size, batch.scratch);
    }
  };
}

template <class T>
Operation<T> plain_convolution(const Convolution& convolution, const PlanStep& step, PackedWeights& packed) {
  const WindowOffsets window(convolution.window);
  std::vector<std::uint32_t> depth_offsets;
  for (const std::uint32_t tap : window.taps) {
    for (std::uint32_t channel = 0; channel < window.channels; ++channel)
      depth_offsets.push_back(tap + channel);
  }
  // Samples with few positions share a product, so that its tiles are full.
  const std::size_t positions = window.starts.size();
  const std::size_t group = positions < rows_per_block && step.input_size < (1U << 20U) ? 6 : 1;
  std::vector<std::uint32_t> row_offsets;
  for (std::size_t sample = 0; sample < group; ++sample) {
    for (const std::uint32_t start : window.starts) {
      row_offsets.push_back(static_cast<std::uint32_t>(sample * step.input_size + start));
    }
  }
  const auto weights = packed.from_rows(convolution.weights.values<T>().data(), depth_offsets.size(),
                                        convolution.channels, values_or_null<T>(convolution.bias));
  const auto run = [=, in_size = step.input_size, out_size = step.output_size,
                    activation = step.activation.each](const Batch<T>& batch) {
    for (std::size_t first = 0; first < batch.samples; first += group) {
      const kernels::StridedRows<T> rows{.values = batch.in + first * in_size,
                                         .count = std::min(group, batch.samples - first) * positions,
                                         .row_offsets = row_offsets.data(),
                                         .depth_offsets = depth_offsets.data()};
      multiply_shared(rows, weights, batch.out + first * out_size, activation);
    }
  };
  return {.run = run, .activates = true, .weight_count = convolution.weights.size()};
}

template <class T>
std::vector<T> bias_or_zeros(const Convolution& convolution) {
  std::vector<T> bias(convolution.window.channels);
  if (convolution.bias) std::ranges::copy(convolution.bias->values<T>(), bias.begin());
  return bias;
}

template <class T>
Operation<T> depthwise_convolution(const Convolution& convolution, const PlanStep& step) {
  const auto sample = [window = WindowOffsets(convolution.window), weights = convolution.weights,
                       bias = bias_or_zeros<T>(convolution)](const T* in, T* out, T* /*scratch*/) {
    kernels::LayerKernels<T>::best().window_dot(in, window.view(), weights.values<T>().data(), bias.data(),
                                                out);
  };
  return {.run = for_each_sample<T>(step, sample)};
}

/// Each input position is multiplied into a whole window, which is then added to the output.
template <class T>
Operation<T> transposed_convolution(const Convolution& convolution, const PlanStep& step,
                                    PackedWeights& packed) {
  const WindowOffsets window(convolution.window);
  const std::size_t depth = convolution.channels;
  const std::size_t columns = window.taps.size() * window.channels;
  const std::size_t block = std::min(rows_per_block, window.starts.size());
  const auto sample = [=, bias = bias_or_zeros<T>(convolution), out_size = step.output_size,
                       weights = packed.from_transposed(convolution.weights.values<T>().data(), columns,
                                                        depth)](const T* in, T* out, T* scratch) {
    const auto add_scaled = kernels::LayerKernels<T>::best().add_scaled;
    for (std::size_t i = 0; i < out_size; i += bias.size()) std::ranges::copy(bias, out + i);
    for (std::size_t first = 0; first < window.starts.size(); first += block) {
      const std::size_t count = std::min(block, window.starts.size() - first);
      kernels::multiply({in + first * depth, count, depth}, weights, scratch, columns);
      const T* contribution = scratch;
      for (const std::uint32_t start : std::span(window.starts).subspan(first, count)) {
        for (const std::uint32_t tap : window.taps) {
          add_scaled(contribution, 1, window.channels, out + start + tap);
          contribution += window.channels;
        }
      }
    }
  };
  return {.run = for_each_sample<T>(step, sample), .scratch_extra = block * columns};
}

/// One over the number of real cells in each window.
template <class T>
std::vector<T> averaging_scales(const Pooling& pooling) {
  const Window& window = pooling.window;
  std::vector<T> scales(size_of(window.positions));
  for (std::size_t index = 0; index < scales.size(); ++index) {
    std::size_t cells = 1;
    for (std::size_t axis = window.size.size(), rest = index; axis-- > 0; rest /= window.positions[axis]) {
      const std::size_t start = rest % window.positions[axis] * window.strides[axis];
      cells *= std::min(start + window.size[axis], pooling.real_end[axis]) -
               std::max(start, pooling.real_begin[axis]);
    }
    scales[index] = 1 / static_cast<T>(cells);
  }
  return scales;
}

}  // namespace

template <class T>
Operation<T> prepare(const Product& product, const PlanStep& step, PackedWeights& packed) {
  const T* values = product.weights.values<T>().data();
  const T* bias = values_or_null<T>(product.bias);
  const auto weights = product.transposed
                           ? packed.from_transposed(values, product.columns, product.depth, bias)
                           : packed.from_rows(values, product.depth, product.columns, bias);
  const std::size_t rows = step.input_size / product.depth;
  const auto run = [weights, rows, activation = step.activation.each](const Batch<T>& batch) {
    multiply_shared({batch.in, batch.samples * rows, weights.depth()}, weights, batch.out, activation);
  };
  return {.run = run, .activates = true, .weight_count = product.weights.size()};
}

template <class T>
Operation<T> prepare(const Convolution& convolution, const PlanStep& step, PackedWeights& packed) {
  if (convolution.mode == Convolution::Mode::depthwise) return depthwise_convolution<T>(convolution, step);
  if (convolution.mode == Convolution::Mode::transposed)
    return transposed_convolution<T>(convolution, step, packed);
  return plain_convolution<T>(convolution, step, packed);
}

template <class T>
Operation<T> prepare(const Pooling& pooling, const PlanStep& step, PackedWeights& /*packed*/) {
  const auto sample = [window = WindowOffsets(pooling.window),
                       scales = pooling.average ? averaging_scales<T>(pooling) : std::vector<T>()](
                          const T* in, T* out, T* /*scratch*/) {
    const auto& kernels = kernels::LayerKernels<T>::best();
    if (scales.empty()) return kernels.window_maximum(in, window.view(), out);
    kernels.window_sum(in, window.view(), scales.data(), out);
  };
  return {.run = for_each_sample<T>(step, sample)};
}

MODELKEEP_INSTANTIATE_OPERATION(Product);
MODELKEEP_INSTANTIATE_OPERATION(Convolution);
MODELKEEP_INSTANTIATE_OPERATION(Pooling);

}  // namespace modelkeep::network
