// Recurrent layers. At each time step, one product of the inputs and one of the hidden state give every
// sample a row of gates: a block of `units` values for a simple cell, the blocks input, forget, candidate and
// output for an LSTM, and update, reset and candidate for a GRU. The gates then update the state.

#include <algorithm>

#include "core/work_scope.h"
#include "kernels/dense.h"
#include "kernels/layers.h"
#include "models/network/engine/operation.h"

namespace modelkeep::network {
namespace {

using Cell = Recurrence::Cell;
using kernels::PackedMatrix;

constexpr kernels::Activation sigmoid{kernels::Function::sigmoid};

// One or two samples would leave most of a product's tile empty, so their inputs are multiplied for many
// time steps at once.
constexpr std::size_t few_samples = 2;
constexpr std::size_t steps_at_once = 24;
// One sequence can be so long that the caller must be able to cancel within it.
constexpr std::size_t products_between_checks = std::size_t{1} << 20U;

template <class T>
class RecurrentLayer {
 public:
  RecurrentLayer(const Recurrence& layer, PackedWeights& packed)
      : layer_(layer),
        units_(layer.units),
        width_(layer.bias.size()),
        input_weights_(packed.from_rows(layer.kernel.values<T>().data(), layer.features, width_,
                                        layer.bias.values<T>().data())) {
    // A GRU's candidate needs its gates first, so its columns are a product of their own.
    const T* recurrent = layer.recurrent_kernel.values<T>().data();
    const std::size_t split = layer.cell == Cell::gru ? 2 * units_ : width_;
    state_weights_ = packed.matrix(recurrent, units_, split, width_, 1);
    candidate_weights_ = packed.matrix(recurrent + split, units_, width_ - split, width_, 1);
  }

  void operator()(const Batch<T>& batch) const {
    const std::size_t state_size = batch.samples * units_;
    const State state{batch.samples, batch.scratch, batch.scratch + state_size};
    T* const gates = batch.scratch + 2 * state_size;
    std::fill(batch.scratch, gates, T{0});
    const std::size_t block = batch.samples <= few_samples ? steps_at_once : 1;
    const std::size_t step_products = batch.samples * width_ * (units_ + layer_.features);
    std::size_t unchecked_products = 0;
    for (std::size_t time = 0; time < layer_.length; ++time) {
      unchecked_products += step_products;
      if (unchecked_products >= products_between_checks) {
        check_cancelled();
        unchecked_products = 0;
      }
      if (time % block == 0) multiply_inputs(batch, time, gates);
      advance(state, gates + time % block * batch.samples * width_);
      if (!layer_.keep_sequence) continue;
      for (std::size_t i = 0; i < batch.samples; ++i) {
        std::copy_n(state.hidden + i * units_, units_, batch.out + (i * layer_.length + time) * units_);
      }
    }
    if (!layer_.keep_sequence) std::copy_n(state.hidden, state_size, batch.out);
  }

 private:
  struct State {
    std::size_t samples;
    T* hidden;
    /// An LSTM's cells, or a GRU's hidden state after its reset gate.
    T* memory;
  };

  /// Fills `gates` [time, sample, width] from `time` on.
  void multiply_inputs(const Batch<T>& batch, std::size_t time, T* gates) const {
    const std::size_t sample_size = layer_.length * layer_.features;
    const T* in = batch.in + time * layer_.features;
    if (batch.samples > few_samples) {
      return kernels::multiply({in, batch.samples, sample_size}, input_weights_, gates, width_);
    }
    const std::size_t steps = std::min(steps_at_once, layer_.length - time);
    for (std::size_t i = 0; i < batch.samples; ++i) {
      kernels::multiply({in + i * sample_size, steps, layer_.features}, input_weights_, gates + i * width_,
                        batch.samples * width_);
    }
  }

  void advance(const State& state, T* gates) const {
    kernels::multiply({state.hidden, state.samples, units_}, state_weights_, gates, width_,
                      {.accumulate = true});
    if (layer_.cell == Cell::lstm) return advance_lstm(state, gates);
    if (layer_.cell == Cell::gru) return advance_gru(state, gates);
    activate(layer_.activation, gates, state.samples * units_);
    std::copy_n(gates, state.samples * units_, state.hidden);
  }

  void advance_lstm(const State& state, T* gates) const {
    const auto& vectors = kernels::LayerKernels<T>::best();
    for (std::size_t i = 0; i < state.samples; ++i) {
      T* const input = gates + i * width_;
      T* const forget = input + units_;
      T* const candidate = forget + units_;
      T* const output = candidate + units_;
      T* const cells = state.memory + i * units_;
      T* const hidden = state.hidden + i * units_;
      kernels::activate(sigmoid, input, 2 * units_);
      kernels::activate(sigmoid, output, units_);
      activate(layer_.activation, candidate, units_);
      vectors.blend(forget, input, candidate, units_, cells);
      std::copy_n(cells, units_, hidden);
      activate(layer_.activation, hidden, units_);
      vectors.product(output, hidden, units_, hidden);
    }
  }

  void advance_gru(const State& state, T* gates) const {
    const auto& vectors = kernels::LayerKernels<T>::best();
    for (std::size_t i = 0; i < state.samples; ++i) {
      T* const update = gates + i * width_;
      kernels::activate(sigmoid, update, 2 * units_);
      vectors.product(update + units_, state.hidden + i * units_, units_, state.memory + i * units_);
    }
    kernels::multiply({state.memory, state.samples, units_}, candidate_weights_, gates + 2 * units_, width_,
                      {.accumulate = true});
    for (std::size_t i = 0; i < state.samples; ++i) {
      T* const update = gates + i * width_;
      T* const candidate = update + 2 * units_;
      activate(layer_.activation, candidate, units_);
      vectors.blend(update, nullptr, candidate, units_, state.hidden + i * units_);
    }
  }

  Recurrence layer_;
  std::size_t units_;
  std::size_t width_;
  PackedMatrix<T> input_weights_;
  PackedMatrix<T> state_weights_;
  PackedMatrix<T> candidate_weights_;
};

}  // namespace

template <class T>
Operation<T> prepare(const Recurrence& recurrence, const PlanStep& /*step*/, PackedWeights& packed) {
  return {.run = RecurrentLayer<T>(recurrence, packed),
          .weight_count = recurrence.kernel.size() + recurrence.recurrent_kernel.size(),
          .scratch_per_sample = 2 * recurrence.units + recurrence.bias.size(),
          .scratch_extra = few_samples * steps_at_once * recurrence.bias.size()};
}

MODELKEEP_INSTANTIATE_OPERATION(Recurrence);

}  // namespace modelkeep::network
