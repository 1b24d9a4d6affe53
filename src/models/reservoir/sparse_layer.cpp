#include <algorithm>
#include <optional>

#include "core/parallel.h"
#include "core/sizes.h"
#include "kernels/activations.h"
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
/// A step uses one thread for this many weights. With fewer, waking a thread costs more than it saves.
constexpr std::size_t weights_per_thread = 25'000;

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
        count(rows_in(fields.at("weights").record()).values.size() + input.size()) {
    const std::optional<kernels::Function> function = chosen(fields, "activation", activations);
    activation.function = function.value_or(kernels::Function::identity);
    softmax = !function;
  }

  kernels::SparseMatrix recurrent;
  Tensor input;
  std::vector<double> bias;
  std::vector<double> leak;
  std::size_t count;
  kernels::Activation activation;
  bool softmax = false;
};

SparseLayer::SparseLayer(const Record& fields)
    : weights_(std::make_shared<const Weights>(fields)), state_(fields.at("state").tensor().to_doubles()) {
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
  const std::size_t bands = ceil_div(neurons, band_height);
  // Steps alternate between taking the bands forwards and backwards. Each then starts with the weights that
  // the previous one used last, which are still in the cache.
  backwards_ = !backwards_;
  const auto propose_bands = [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first; i < end; ++i) {
      const std::size_t begin = (backwards_ ? first + end - 1 - i : i) * band_height;
      propose_band(input, noise, begin, std::min(begin + band_height, neurons));
    }
  };
  const std::size_t useful_threads = weights_->count / weights_per_thread;
  if (threads == Threads::pool && useful_threads > 1) {
    parallel_for(bands, ceil_div(bands, std::min(useful_threads, thread_count())), propose_bands);
  } else {
    propose_bands(0, bands);
  }
  if (weights_->softmax) activate(noise, 0, neurons);
  if (!all_finite(next_potential_))
    throw InvalidInput("the potential of a reward-modulated reservoir would not be finite");
  if (exploration != nullptr) exploration->record(state(), next_potential_);
  return {next_state_.data(), neurons};
}

void SparseLayer::propose_band(std::span<const double> input, std::span<const double> noise,
                               std::size_t begin, std::size_t end) {
  const Weights& weights = *weights_;
  const MatrixView input_weights = view_of(weights.input);
  double* const drive = next_state_.data() + begin;
  std::copy_n(weights.bias.data() + begin, end - begin, drive);
  for (std::size_t i = 0; i < input.size(); ++i) {
    kernels::add_scaled(input[i], row_of(input_weights, i).data() + begin, drive, end - begin);
  }
  weights.recurrent.add_product(state_.data(), next_state_.data(), begin, end);
  if (!weights.softmax) activate(noise, begin, end);
}

/// Applies the leak and the activation to the neurons' summed inputs, which `next_state_` holds.
void SparseLayer::activate(std::span<const double> noise, std::size_t begin, std::size_t end) {
  const std::size_t count = end - begin;
  const double* const leak = weights_->leak.data() + begin;
  double* const next = next_state_.data() + begin;
  if (!potential_.empty()) {
    kernels::blend(leak, potential_.data() + begin, next, count);
    if (!noise.empty()) kernels::add_scaled(1, noise.data() + begin, next, count);
    std::copy_n(next, count, next_potential_.data() + begin);
  }
  if (weights_->softmax) {
    kernels::softmax_rows(next, 1, count);
  } else {
    kernels::activate(weights_->activation, next, count);
  }
  if (potential_.empty()) kernels::blend(leak, state_.data() + begin, next, count);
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
