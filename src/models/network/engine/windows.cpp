// Pooling, and the depthwise and transposed convolutions. products.cpp has the plain ones.

#include <algorithm>

#include "core/work_scope.h"
#include "kernels/dense.h"
#include "kernels/layers.h"
#include "models/network/engine/products.h"
#include "models/network/engine/window_offsets.h"

namespace modelkeep::network {
namespace {

/// Some milliseconds of work, in cells read or products made.
constexpr std::size_t window_work_between_checks = std::size_t{1} << 22U;

/// Calls `piece(windows, first)` for runs of windows, so that a long sample can be cancelled between them.
template <class Piece>
void in_runs_of_windows(const WindowOffsets& window, const Piece& piece) {
  const kernels::Windows all = window.view();
  const std::size_t work = all.taps.size() * all.channels;
  if (all.starts.size() * work <= window_work_between_checks) return piece(all, 0);
  const std::size_t length = std::max<std::size_t>(1, window_work_between_checks / work);
  for (std::size_t first = 0; first < all.starts.size(); first += length) {
    check_cancelled();
    const std::size_t count = std::min(length, all.starts.size() - first);
    piece(kernels::Windows{all.starts.subspan(first, count), all.taps, all.channels}, first);
  }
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
std::vector<T> bias_or_zeros(const Convolution& convolution) {
  std::vector<T> bias(convolution.window.channels);
  if (convolution.bias) std::ranges::copy(convolution.bias->values<T>(), bias.begin());
  return bias;
}

template <class T>
Operation<T> depthwise_convolution(const Convolution& convolution, const PlanStep& step) {
  const auto sample = [window = WindowOffsets(convolution.window), weights = convolution.weights,
                       bias = bias_or_zeros<T>(convolution)](const T* in, T* out, T* /*scratch*/) {
    in_runs_of_windows(window, [&](const kernels::Windows& run, std::size_t first) {
      kernels::LayerKernels<T>::best().window_dot(in, run, weights.values<T>().data(), bias.data(),
                                                  out + first * run.channels);
    });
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
  const std::size_t block = std::min(8 * tile_height, window.starts.size());
  const auto sample = [=, bias = bias_or_zeros<T>(convolution), out_size = step.output_size,
                       weights = packed.from_transposed(convolution.weights.values<T>().data(), columns,
                                                        depth)](const T* in, T* out, T* scratch) {
    const auto add_scaled = kernels::LayerKernels<T>::best().add_scaled;
    for (std::size_t i = 0; i < out_size; i += bias.size()) std::ranges::copy(bias, out + i);
    std::size_t unchecked_work = 0;
    for (std::size_t first = 0; first < window.starts.size(); first += block) {
      unchecked_work += block * columns * depth;
      if (unchecked_work > window_work_between_checks) {
        check_cancelled();
        unchecked_work = 0;
      }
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
    in_runs_of_windows(window, [&](const kernels::Windows& run, std::size_t first) {
      if (scales.empty()) return kernels.window_maximum(in, run, out + first * run.channels);
      kernels.window_sum(in, run, scales.data() + first, out + first * run.channels);
    });
  };
  return {.run = for_each_sample<T>(step, sample)};
}

MODELKEEP_INSTANTIATE_OPERATION(Convolution);
MODELKEEP_INSTANTIATE_OPERATION(Pooling);

}  // namespace modelkeep::network
