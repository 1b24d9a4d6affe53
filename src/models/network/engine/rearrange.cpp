// Operations that move values: permuting axes, and padding, cropping, reversing or upsampling along one.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/layers.h"
#include "models/network/engine/operation.h"

namespace modelkeep::network {
namespace {

using Mode = AxisRemap::Mode;

/// Runs `line(in, out)` for each stretch of data that spans the axis once.
template <class T, class Line>
Operation<T> along_axis(const AxisRemap& axis, const PlanStep& step, const Line& line) {
  const std::size_t in_size = axis.length * axis.inner;
  const std::size_t out_size = axis.new_length * axis.inner;
  return {[=, lines = step.input_size / in_size](const Batch<T>& batch) {
    for (std::size_t i = 0; i < batch.samples * lines; ++i)
      line(batch.in + i * in_size, batch.out + i * out_size);
  }};
}

template <class T>
Operation<T> shift(const AxisRemap& axis, const PlanStep& step) {
  const std::size_t skipped =
      static_cast<std::size_t>(std::max<std::ptrdiff_t>(-axis.offset, 0)) * axis.inner;
  const std::size_t before = static_cast<std::size_t>(std::max<std::ptrdiff_t>(axis.offset, 0)) * axis.inner;
  const std::size_t total = axis.new_length * axis.inner;
  const std::size_t kept = std::min(axis.length * axis.inner - skipped, total - before);
  return along_axis<T>(axis, step, [=, fill = static_cast<T>(axis.fill)](const T* in, T* out) {
    std::fill(std::copy_n(in + skipped, kept, std::fill_n(out, before, fill)), out + total, fill);
  });
}

template <class T>
Operation<T> reverse(const AxisRemap& axis, const PlanStep& step) {
  return along_axis<T>(axis, step, [axis](const T* in, T* out) {
    for (std::size_t i = axis.length; i-- > 0;) out = std::copy_n(in + i * axis.inner, axis.inner, out);
  });
}

template <class T>
Operation<T> repeat(const AxisRemap& axis, const PlanStep& step) {
  return along_axis<T>(axis, step, [axis, factor = axis.new_length / axis.length](const T* in, T* out) {
    for (std::size_t i = 0; i < axis.length; ++i, in += axis.inner) {
      if (axis.inner == 1) {
        out = std::fill_n(out, factor, *in);
      } else {
        for (std::size_t copy = 0; copy < factor; ++copy) out = std::copy_n(in, axis.inner, out);
      }
    }
  });
}

std::size_t radius_of(Mode mode) {
  if (mode == Mode::bilinear) return 1;
  if (mode == Mode::bicubic) return 2;
  return mode == Mode::lanczos3 ? 3 : 5;
}

double interpolation_weight(Mode mode, double distance) {
  const auto radius = static_cast<double>(radius_of(mode));
  if (distance >= radius) return 0;
  if (mode == Mode::bilinear) return 1 - distance;
  if (mode == Mode::bicubic) {
    return distance < 1 ? (1.5 * distance - 2.5) * distance * distance + 1
                        : ((2.5 - 0.5 * distance) * distance - 4) * distance + 2;
  }
  const double angle = std::numbers::pi * distance;
  return distance <= 0.001 ? 1 : radius * std::sin(angle) * std::sin(angle / radius) / (angle * angle);
}

/// The weights of the 2 radius + 1 inputs around an output, for each of its places between two inputs.
std::vector<double> weights_by_phase(Mode mode, std::size_t factor) {
  const std::size_t radius = radius_of(mode);
  std::vector<double> weights;
  for (std::size_t phase = 0; phase < factor; ++phase) {
    const double center = (static_cast<double>(phase) + 0.5) / static_cast<double>(factor) - 0.5;
    for (std::size_t tap = 0; tap <= 2 * radius; ++tap) {
      const double position = static_cast<double>(tap) - static_cast<double>(radius);
      weights.push_back(interpolation_weight(mode, std::abs(center - position)));
    }
  }
  return weights;
}

template <class T>
Operation<T> interpolate(const AxisRemap& axis, const PlanStep& step) {
  const std::size_t factor = axis.new_length / axis.length;
  const std::size_t radius = radius_of(axis.mode);
  return along_axis<T>(axis, step, [=, table = weights_by_phase(axis.mode, factor)](const T* in, T* out) {
    const auto add_scaled = kernels::LayerKernels<T>::best().add_scaled;
    std::fill_n(out, axis.new_length * axis.inner, T{0});
    for (std::size_t j = 0; j < axis.new_length; ++j, out += axis.inner) {
      const std::size_t nearest = j / factor;
      const std::size_t begin = nearest - std::min(nearest, radius);
      const std::size_t count = std::min(axis.length, nearest + radius + 1) - begin;
      const double* weights = &table[j % factor * (2 * radius + 1) + (begin + radius - nearest)];
      double sum = 0;
      for (std::size_t i = 0; i < count; ++i) sum += weights[i];
      for (std::size_t i = 0; i < count; ++i) {
        if (weights[i] == 0) continue;
        add_scaled(in + (begin + i) * axis.inner, static_cast<T>(weights[i] / sum), axis.inner, out);
      }
    }
  });
}

}  // namespace

template <class T>
Operation<T> prepare(const Permutation& permutation, const PlanStep& step, PackedWeights& /*packed*/) {
  // The last two axes are walked by loops, and the others through a table.
  const Shape strides = strides_of(permutation.shape);
  Shape counts{1, 1};
  Shape steps{0, 0};
  for (const std::size_t axis : permutation.order) {
    counts.push_back(permutation.shape[axis]);
    steps.push_back(strides[axis]);
  }
  const Shape last_counts(counts.end() - 2, counts.end());
  const Shape last_steps(steps.end() - 2, steps.end());
  counts.resize(counts.size() - 2);
  return {[=, starts = grid_offsets(counts, steps), size = step.input_size](const Batch<T>& batch) {
    T* out = batch.out;
    for (std::size_t sample = 0; sample < batch.samples; ++sample) {
      for (const std::uint32_t start : starts) {
        for (std::size_t row = 0; row < last_counts[0]; ++row) {
          const T* in = batch.in + sample * size + start + row * last_steps[0];
          for (std::size_t i = 0; i < last_counts[1]; ++i) *out++ = in[i * last_steps[1]];
        }
      }
    }
  }};
}

template <class T>
Operation<T> prepare(const AxisRemap& remap, const PlanStep& step, PackedWeights& /*packed*/) {
  if (remap.mode == Mode::shift) return shift<T>(remap, step);
  if (remap.mode == Mode::reverse) return reverse<T>(remap, step);
  if (remap.mode == Mode::nearest) return repeat<T>(remap, step);
  return interpolate<T>(remap, step);
}

MODELKEEP_INSTANTIATE_OPERATION(Permutation);
MODELKEEP_INSTANTIATE_OPERATION(AxisRemap);

}  // namespace modelkeep::network
