#include <algorithm>
#include <array>
#include <optional>

#include "core/sizes.h"
#include "kernels/activations.h"
#include "kernels/leaky_tanh.h"
#include "kernels/sparse.h"
#include "kernels/vectors.h"
#include "modelkeep/error.h"
#include "models/reservoir/choices.h"
#include "models/reservoir/layers.h"
#include "models/reservoir/matrix.h"
#include "models/reservoir/reward_learner.h"

namespace modelkeep::reservoir {
namespace {

constexpr std::size_t band_height = kernels::SparseMatrix::band_height;
/// A neuron's activation and leak take about as long as this many recurrent weights.
constexpr std::size_t work_per_neuron = 8;

kernels::CompressedRows rows_in(const Record& weights) {
  return {weights.at("offsets").tensor().values<std::int32_t>(),
          weights.at("sources").tensor().values<std::int32_t>(),
          weights.at("values").tensor().values<double>()};
}

std::vector<double> leak_rates(const Value& leak, std::size_t neurons) {
  return leak.type() == ValueType::tensor ? leak.tensor().to_doubles()
                                          : std::vector<double>(neurons, leak.number());
}

}  // namespace

struct SparseLayer::Weights {
  explicit Weights(const Record& fields)
      : recurrent(rows_in(fields.at("weights").record())),
        input(fields.at("input_weights").tensor()),
        bias(fields.at("bias").tensor().to_doubles()),
        leak(leak_rates(fields.at("leak_rate"), bias.size())),
        work(rows_in(fields.at("weights").record()).values.size() + (input.size() / 2) +
             (work_per_neuron * bias.size())) {
    const std::optional<kernels::Function> function = chosen(fields, "activation", activations);
    activation.function = function.value_or(kernels::Function::identity);
    softmax = !function;
  }

  kernels::SparseMatrix recurrent;
  Tensor input;
  std::vector<double> bias;
  std::vector<double> leak;
  std::size_t work;
  kernels::Activation activation;
  bool softmax = false;
};

/// One time step. It holds all that another thread needs by value, because each pointer that the thread
/// followed into the layer would be one more wait for the caller's cache.
struct SparseLayer::Step {
  const Weights* weights;
  std::span<const double> input;
  const double* state;
  double* next_state;
  // These three are null if the reservoir has no potential, and the last also if it does not explore.
  const double* potential;
  double* next_potential;
  const double* noise;
  bool backwards;

  /// Works out the bands from `first` up to `end`.
  void operator()(std::size_t first, std::size_t end) const {
    for (std::size_t i = first; i < end; ++i) {
      const std::size_t begin = (backwards ? first + end - 1 - i : i) * band_height;
      const std::size_t count = std::min(band_height, weights->bias.size() - begin);
      // Other cores hold copies of the next state's memory, so it is slow to write, and is written only once.
      alignas(64) std::array<double, band_height> drive;
      kernels::prepare_to_write(next_state + begin, count);
      sum_inputs(begin, count, drive.data());
      if (weights->activation.function == kernels::Function::tanh && potential == nullptr) {
        kernels::leaky_tanh(drive.data(), &weights->leak[begin], state + begin, next_state + begin, count);
        continue;
      }
      if (!weights->softmax) activate(begin, count, drive.data());
      std::copy_n(drive.begin(), count, next_state + begin);
    }
  }

  void sum_inputs(std::size_t begin, std::size_t count, double* drive) const {
    const MatrixView input_weights = view_of(weights->input);
    std::copy_n(weights->bias.data() + begin, count, drive);
    for (std::size_t i = 0; i < input.size(); ++i)
      kernels::add_scaled(input[i], row_of(input_weights, i).data() + begin, drive, count);
    weights->recurrent.add_band_product(begin / band_height, state, drive);
  }

  /// Applies the leak and the activation to the summed inputs of `count` neurons, from `begin` on.
  void activate(std::size_t begin, std::size_t count, double* drive) const {
    const double* const leak = weights->leak.data() + begin;
    if (potential != nullptr) {
      kernels::blend(leak, potential + begin, drive, count);
      if (noise != nullptr) kernels::add_scaled(1, noise + begin, drive, count);
      std::copy_n(drive, count, next_potential + begin);
    }
    if (weights->softmax) {
      kernels::softmax_rows(drive, 1, count);
    } else {
      kernels::activate(weights->activation, drive, count);
    }
    if (potential == nullptr) kernels::blend(leak, state + begin, drive, count);
  }
};

SparseLayer::SparseLayer(const Record& fields)
    : weights_(std::make_shared<const Weights>(fields)),
      state_(fields.at("state").tensor().to_doubles()),
      sharing_(ceil_div(state_.size(), band_height), weights_->work) {
  state_.push_back(0);
  next_state_ = state_;
  if (const Value* potential = optional_field(fields, "potential"))
    next_potential_ = potential_ = potential->tensor().to_doubles();
}

void SparseLayer::reload_weights(const Record& fields) { weights_ = std::make_shared<const Weights>(fields); }

std::span<const double> SparseLayer::propose(std::span<const double> input, Threads threads,
                                             Exploration* exploration) {
  const auto noise = exploration == nullptr ? std::span<const double>() : exploration->draw_noise();
  const std::size_t neurons = state().size();
  // Steps alternate between taking the bands forwards and backwards. Each then starts with the weights that
  // the previous one used last, which are still in the cache.
  backwards_ = !backwards_;
  const Step step{.weights = weights_.get(),
                  .input = input,
                  .state = state_.data(),
                  .next_state = next_state_.data(),
                  .potential = potential_.empty() ? nullptr : potential_.data(),
                  .next_potential = next_potential_.data(),
                  .noise = noise.empty() ? nullptr : noise.data(),
                  .backwards = backwards_};
  sharing_.run(threads.count, step);
  if (weights_->softmax) step.activate(0, neurons, next_state_.data());
  if (!all_finite(next_potential_))
    throw InvalidInput("the potential of a reward-modulated reservoir would not be finite");
  if (exploration != nullptr) exploration->record(state(), next_potential_);
  return {next_state_.data(), neurons};
}

void SparseLayer::commit() noexcept {
  state_.swap(next_state_);
  potential_.swap(next_potential_);
}

void SparseLayer::reset() noexcept {
  std::ranges::fill(state_, 0);
  std::ranges::fill(potential_, 0);
}

void SparseLayer::store(Record& fields) const {
  fields.set("state", state());
  if (!potential_.empty()) fields.set("potential", potential_);
}

}  // namespace modelkeep::reservoir
