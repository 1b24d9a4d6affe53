// Operations in which each value, or each short run of values, is computed on its own.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "kernels/layers.h"
#include "modelkeep/error.h"
#include "models/network/engine/operation.h"

namespace modelkeep::network {
namespace {

std::vector<double> broadcast(const std::optional<Tensor>& tensor, std::size_t width, double absent) {
  std::vector<double> values = tensor ? tensor->to_doubles() : std::vector{absent};
  values.resize(width, values.front());
  return values;
}

template <class T>
std::vector<T> narrowed(const std::vector<double>& values) {
  std::vector<T> result(values.size());
  std::ranges::transform(values, result.begin(), [](double value) { return static_cast<T>(value); });
  return result;
}

}  // namespace

template <class T>
Operation<T> prepare(const Copy& /*copy*/, const PlanStep& step, PackedWeights& /*packed*/) {
  return {[size = step.input_size](const Batch<T>& batch) {
    std::copy_n(batch.in, batch.samples * size, batch.out);
  }};
}

template <class T>
Operation<T> prepare(const Normalization& normalization, const PlanStep& step, PackedWeights& /*packed*/) {
  return {[normalization, rows_per_sample = step.input_size / normalization.width](const Batch<T>& batch) {
    const auto& kernels = kernels::LayerKernels<T>::best();
    const std::size_t rows = batch.samples * rows_per_sample;
    if (normalization.unit_length) {
      kernels.unit_length(batch.in, rows, normalization.width, batch.out);
    } else {
      kernels.standardize(batch.in, rows, normalization.width, static_cast<T>(normalization.epsilon),
                          batch.out);
    }
  }};
}

template <class T>
AffineVectors<T>::AffineVectors(const Affine& affine, std::size_t length)
    : center(narrowed<T>(broadcast(affine.mean, length, 0))),
      shift(narrowed<T>(broadcast(affine.beta, length, 0))) {
  std::vector<double> scales = broadcast(affine.gamma, length, 1);
  const std::vector<double> variances = broadcast(affine.variance, length, 1);
  for (std::size_t i = 0; i < length; ++i) scales[i] /= std::sqrt(variances[i] + affine.epsilon);
  scale = narrowed<T>(scales);
}

template struct AffineVectors<float>;
template struct AffineVectors<double>;

template <class T>
Operation<T> prepare(const Affine& affine, const PlanStep& step, PackedWeights& /*packed*/) {
  return {[width = affine.width, rows = step.input_size / affine.width,
           vectors = AffineVectors<T>(affine, affine.width)](const Batch<T>& batch) {
    kernels::LayerKernels<T>::best().affine(batch.in, batch.samples * rows, width, vectors.center.data(),
                                            vectors.scale.data(), vectors.shift.data(), batch.out);
  }};
}

template <class T>
Operation<T> prepare(const ParametricRelu& relu, const PlanStep& /*step*/, PackedWeights& /*packed*/) {
  const Shape strides = broadcast_strides(relu.slopes.shape());
  const auto stored = relu.slopes.values<T>();
  std::vector<T> slopes;
  for (const std::uint32_t offset : grid_offsets(relu.shape, strides)) slopes.push_back(stored[offset]);
  return {[slopes = std::move(slopes)](const Batch<T>& batch) {
    kernels::LayerKernels<T>::best().parametric_relu(batch.in, batch.samples, slopes.size(), slopes.data(),
                                                     batch.out);
  }};
}

template <class T>
Operation<T> prepare(const Lookup& lookup, const PlanStep& step, PackedWeights& /*packed*/) {
  return {[table = lookup.table, indices = step.input_size](const Batch<T>& batch) {
    const std::size_t rows = table.shape()[0];
    const std::size_t width = table.shape()[1];
    const T* values = table.values<T>().data();
    for (std::size_t i = 0; i < batch.samples * indices; ++i) {
      const auto index = static_cast<double>(batch.in[i]);
      if (std::isnan(index) || index <= -1 || index >= static_cast<double>(rows)) {
        throw InvalidCell(
            fmt::format("expected an Embedding index from 0 to {}, found {}", rows - 1, batch.in[i]),
            i / indices, i % indices);
      }
      std::copy_n(values + static_cast<std::size_t>(index) * width, width, batch.out + i * width);
    }
  }};
}

MODELKEEP_INSTANTIATE_OPERATION(Copy);
MODELKEEP_INSTANTIATE_OPERATION(Normalization);
MODELKEEP_INSTANTIATE_OPERATION(Affine);
MODELKEEP_INSTANTIATE_OPERATION(ParametricRelu);
MODELKEEP_INSTANTIATE_OPERATION(Lookup);

}  // namespace modelkeep::network
