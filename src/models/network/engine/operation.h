#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "kernels/sparse_rows.h"
#include "models/network/engine/packed_weights.h"
#include "models/network/engine/plan.h"

namespace modelkeep::network {

/// The product kernel works on this many rows at once.
inline constexpr std::size_t tile_height = 6;

/// Consecutive samples on their way through one operation. `out` and `scratch` overlap nothing else.
template <class T>
struct Batch {
  std::size_t samples;
  /// The first of `inputs`, which for most operations is the only one.
  const T* in;
  T* out;
  T* scratch;
  std::span<const T* const> inputs;
  /// How many threads the operation may use. It is 1 unless the call has too few samples to share.
  std::size_t threads;
};

/// A step that is ready to run, with its weights packed. Safe to share between threads.
template <class T>
struct Operation {
  std::function<void(const Batch<T>&)> run;
  /// Whether `run` applies `PlanStep::activation.each` itself.
  bool activates = false;
  /// How many weights each batch reads, which decides how large batches should be.
  std::size_t weight_count = 0;
  /// `Batch::scratch` has room for `samples * scratch_per_sample + scratch_extra` values.
  std::size_t scratch_per_sample = 0;
  std::size_t scratch_extra = 0;
  /// If set, does what `run` does for samples that are given as sparse rows, with the same bits.
  std::function<void(const kernels::ListedRows& in, T* out)> run_sparse = {};
};

// Each `prepare` builds the tables that its operator needs, and takes its matrices from `packed`.
template <class T>
Operation<T> prepare(const Copy& copy, const PlanStep& step, PackedWeights& packed);
template <class T>
Operation<T> prepare(const Product& product, const PlanStep& step, PackedWeights& packed);
template <class T>
Operation<T> prepare(const Convolution& convolution, const PlanStep& step, PackedWeights& packed);
template <class T>
Operation<T> prepare(const Pooling& pooling, const PlanStep& step, PackedWeights& packed);
template <class T>
Operation<T> prepare(const Normalization& normalization, const PlanStep& step, PackedWeights& packed);
template <class T>
Operation<T> prepare(const Affine& affine, const PlanStep& step, PackedWeights& packed);
template <class T>
Operation<T> prepare(const ParametricRelu& relu, const PlanStep& step, PackedWeights& packed);
template <class T>
Operation<T> prepare(const Lookup& lookup, const PlanStep& step, PackedWeights& packed);
template <class T>
Operation<T> prepare(const Recurrence& recurrence, const PlanStep& step, PackedWeights& packed);
template <class T>
Operation<T> prepare(const Permutation& permutation, const PlanStep& step, PackedWeights& packed);
template <class T>
Operation<T> prepare(const AxisRemap& remap, const PlanStep& step, PackedWeights& packed);
template <class T>
Operation<T> prepare(const Elementwise& op, const PlanStep& step, PackedWeights& packed);
template <class T>
Operation<T> prepare(const Concatenation& op, const PlanStep& step, PackedWeights& packed);

#define MODELKEEP_INSTANTIATE_OPERATION(Op)                                      \
  template Operation<float> prepare(const Op&, const PlanStep&, PackedWeights&); \
  template Operation<double> prepare(const Op&, const PlanStep&, PackedWeights&)

template <class T>
void activate(const Activation& activation, T* values, std::size_t count) {
  if (activation.each.function != kernels::Function::identity)
    kernels::activate(activation.each, values, count);
  if (const std::size_t width = activation.softmax_width; width > 0) {
    kernels::softmax_rows(values, count / width, width);
  }
}

/// An Affine as (x - center) * scale + shift, with vectors of `length` values: its width, or more.
template <class T>
struct AffineVectors {
  AffineVectors(const Affine& affine, std::size_t length);

  std::vector<T> center;
  std::vector<T> scale;
  std::vector<T> shift;
};

template <class T>
const T* values_or_null(const std::optional<Tensor>& tensor) {
  return tensor ? tensor->values<T>().data() : nullptr;
}

/// The offset of each point of a grid in row-major order, where axis i has `counts[i]` points
/// that lie `steps[i]` apart.
[[nodiscard]] std::vector<std::uint32_t> grid_offsets(const Shape& counts, const Shape& steps);

/// How far apart neighbours lie along each axis of a row-major array whose cells hold `cell` values.
[[nodiscard]] Shape strides_of(const Shape& extents, std::size_t cell = 1);

/// The same with 0 for each axis of extent 1, so that walking along it reads the same value again.
[[nodiscard]] Shape broadcast_strides(const Shape& extents);

}  // namespace modelkeep::network
