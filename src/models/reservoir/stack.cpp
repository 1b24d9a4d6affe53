#include "models/reservoir/stack.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/sizes.h"
#include "core/text.h"
#include "modelkeep/error.h"
#include "models/reservoir/choices.h"
#include "models/reservoir/draw.h"
#include "models/reservoir/matrix.h"
#include "models/reservoir/widths.h"

namespace modelkeep::reservoir {
namespace {

// A few bytes of settings can describe an NVAR with a million features, each of which is held several times
// while it runs. So what NVARs create at the first input has tighter limits than `max_new_weights`.
constexpr std::size_t max_new_nvar_features = std::size_t{1} << 22U;
constexpr std::size_t max_new_weights_after_nvar = std::size_t{1} << 24U;

bool is_locked(const Value& layer) {
  return optional_field(layer.record(), "input_weights") != nullptr ||
         optional_field(layer.record(), "past_inputs") != nullptr;
}

/// Checks, before anything is allocated, that what locking would create stays within the limits.
void require_affordable(const List& layers, const Widths& widths, bool parallel) {
  std::size_t features = 0;
  std::size_t weights = 0;
  std::size_t weights_after_nvar = 0;
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (is_locked(layers[i])) continue;
    const Record& layer = layers[i].record();
    const std::size_t inputs = widths.arriving[i].value_or(0);
    const auto spend = [&](Width needed, std::size_t& spent, std::size_t limit, std::string_view what) {
      if (!needed || *needed > limit - spent) {
        throw InvalidInput(fmt::format("with {} arriving here, the new {} would be more than {} values",
                                       counted(inputs, "value"), what, limit),
                           {.field = fmt::format("reservoirs[{}]", i)});
      }
      spent += *needed;
    };
    if (is_nvar(layer)) {
      spend(nvar_width(layer, inputs), features, max_new_nvar_features, "NVAR states");
      continue;
    }
    const Width needed = checked_product(inputs, layer.at("n_neurons").unsigned_integer());
    if (!parallel && i > 0 && is_nvar(layers[i - 1].record()))
      spend(needed, weights_after_nvar, max_new_weights_after_nvar, "input weights that NVARs feed");
    spend(needed, weights, max_new_weights, "input weights");
  }
}

Record lock_layer(Record layer, std::size_t inputs) {
  if (!is_nvar(layer)) return layer.set("input_weights", draw_input_weights(layer, inputs));
  const std::size_t lags = layer.at("num_lags").unsigned_integer();
  layer.set("state", Tensor(std::vector<double>(nvar_width(layer, inputs).value_or(0))));
  return layer.set("past_inputs", Tensor(std::vector<double>(lags * inputs), {lags, inputs}));
}

Record with_zeroed_state(Record layer) {
  for (const char* name : {"state", "potential", "past_inputs"}) {
    if (const Value* old = optional_field(layer, name)) {
      layer.set(name, Tensor(std::vector<double>(old->tensor().size()), old->tensor().shape()));
    }
  }
  return layer;
}

}  // namespace

Stack::Stack(const Record& network)
    : fields_(std::make_shared<const Record>(
          Record{{"connection", network.at("connection")}, {"reservoirs", network.at("reservoirs")}})),
      input_width_(trace_widths(network).input().value_or(0)),
      parallel_(network.at("connection").text() == "parallel"),
      needs_finite_features_(optional_field(network, "readout") != nullptr &&
                             network.at("readout").record().at("type").text() == "reward_modulated") {
  if (std::ranges::all_of(fields_->at("reservoirs").list(), is_locked)) build_layers();
}

void Stack::lock(std::size_t input_width) {
  if (input_width == 0 || (input_width_ != 0 && input_width != input_width_)) {
    const std::string expected = input_width_ == 0 ? "at least one value" : counted(input_width_, "value");
    throw ShapeMismatch(expected_found(expected + " in each row", std::to_string(input_width)));
  }
  if (locked()) return;
  const Widths widths = trace_widths(*fields_, input_width);
  List layers = fields_->at("reservoirs").list();
  require_affordable(layers, widths, parallel_);
  for (std::size_t i = 0; i < layers.size(); ++i) {
    if (!is_locked(layers[i])) layers[i] = lock_layer(layers[i].record(), widths.arriving[i].value_or(0));
  }
  fields_ = std::make_shared<const Record>(Record(*fields_).set("reservoirs", std::move(layers)));
  input_width_ = input_width;
  build_layers();
  if (was_reset_) reset();
}

void Stack::build_layers() {
  for (const Value& layer : fields_->at("reservoirs").list()) {
    if (is_nvar(layer.record())) {
      layers_.emplace_back(NvarLayer(layer.record()));
    } else {
      layers_.emplace_back(SparseLayer(layer.record()));
    }
  }
  features_.assign(trace_widths(*fields_).features.value_or(0) + 1, 1);
  gather_features();
}

void Stack::set_connections(std::size_t index, Tensor values) {
  Record layer = layer_fields(index);
  layer.set("weights", Record(layer.at("weights").record()).set("values", std::move(values)));
  if (locked()) std::get<SparseLayer>(layers_[index]).reload_weights(layer);
  List layers = fields_->at("reservoirs").list();
  layers[index] = std::move(layer);
  fields_ = std::make_shared<const Record>(Record(*fields_).set("reservoirs", std::move(layers)));
}

void Stack::advance(std::span<const double> input, Threads threads,
                    std::span<Exploration* const> explorations) {
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    Exploration* const exploration = explorations.empty() ? nullptr : explorations[i];
    const auto output =
        std::visit([&](auto& kind) { return kind.propose(input, threads, exploration); }, layers_[i]);
    if (needs_finite_features_ && (parallel_ || i + 1 == layers_.size()) && !all_finite(output)) {
      throw InvalidInput("a reward-modulated readout needs finite features");
    }
    if (!parallel_) input = output;
  }
  for (auto& layer : layers_) std::visit([](auto& kind) { kind.commit(); }, layer);
  gather_features();
}

void Stack::reset() noexcept {
  was_reset_ = true;
  for (auto& layer : layers_) std::visit([](auto& kind) { kind.reset(); }, layer);
  std::fill_n(features_.begin(), feature_count(), 0);
}

void Stack::gather_features() noexcept {
  double* out = features_.data();
  for (const auto& layer : std::span(layers_).last(parallel_ ? layers_.size() : 1)) {
    const auto state = std::visit([](const auto& kind) { return kind.state(); }, layer);
    out = std::copy_n(state.data(), state.size(), out);
  }
}

void Stack::store(Record& network) const {
  List stored;
  for (const Value& value : fields_->at("reservoirs").list()) {
    Record layer = !locked() && was_reset_ ? with_zeroed_state(value.record()) : value.record();
    if (locked()) std::visit([&](const auto& kind) { kind.store(layer); }, layers_[stored.size()]);
    stored.emplace_back(std::move(layer));
  }
  network.set("reservoirs", std::move(stored));
}

}  // namespace modelkeep::reservoir
