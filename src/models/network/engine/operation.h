#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "models/network/engine/steps.h"

namespace modelkeep::network {

/// Consecutive samples on their way through one operation. The three buffers are distinct.
template <class T>
struct Batch {
  std::size_t samples;
  const T* in;
  T* out;
  T* scratch;
};

/// A step that is ready to run, with its weights packed. Safe to share between threads.
template <class T>
struct Operation {
  std::function<void(const Batch<T>&)> run;
  /// Whether `run` applies `Step::activation.each` itself.
  bool activates = false;
  /// The weights that every batch must read.
  std::size_t weight_count = 0;
  std::size_t scratch_per_sample = 0;
  std::size_t scratch_extra = 0;
};

template <class T>
Operation<T> prepare(const Copy& copy, const Step& step);
template <class T>
Operation<T> prepare(const Product& product, const Step& step);
template <class T>
Operation<T> prepare(const Convolution& convolution, const Step& step);
template <class T>
Operation<T> prepare(const Pooling& pooling, const Step& step);
template <class T>
Operation<T> prepare(const Normalization& normalization, const Step& step);
template <class T>
Operation<T> prepare(const Affine& affine, const Step& step);
template <class T>
Operation<T> prepare(const Leak& leak, const Step& step);
template <class T>
Operation<T> prepare(const Lookup& lookup, const Step& step);
template <class T>
Operation<T> prepare(const Recurrence& recurrence, const Step& step);
template <class T>
Operation<T> prepare(const Permutation& permutation, const Step& step);
template <class T>
Operation<T> prepare(const Resampling& resampling, const Step& step);

#define MODELKEEP_INSTANTIATE_OPERATION(Op)                  \
  template Operation<float> prepare(const Op&, const Step&); \
  template Operation<double> prepare(const Op&, const Step&)

template <class T>
void activate(const Activation& activation, T* values, std::size_t count) {
  if (activation.each.function != kernels::Function::identity)
    kernels::activate(activation.each, values, count);
  if (const std::size_t width = activation.softmax_width; width > 0) {
    kernels::softmax_rows(values, count / width, width);
  }
}

template <class T>
const T* values_or_null(const std::optional<Tensor>& tensor) {
  return tensor ? tensor->values<T>().data() : nullptr;
}

/// The offset of each point of a grid in row-major order, where axis i has `counts[i]` points
/// that lie `steps[i]` apart.
[[nodiscard]] std::vector<std::uint32_t> grid_offsets(const Shape& counts, const Shape& steps);

/// How far apart neighbours lie along each axis of a row-major array whose cells hold `cell` values.
[[nodiscard]] Shape strides_of(const Shape& extents, std::size_t cell = 1);

}  // namespace modelkeep::network
