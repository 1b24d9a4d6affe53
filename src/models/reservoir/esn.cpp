#include "modelkeep/esn.h"

#include <fmt/core.h>

#include <deque>

#include "core/error_place.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/reservoir/build.h"
#include "models/reservoir/choices.h"
#include "models/reservoir/run.h"
#include "models/reservoir/train.h"
#include "models/rows.h"

// A call that can fail half way works on copies of what it changes, and adopts them at its end.
namespace modelkeep {

using reservoir::Series;
using reservoir::Stack;
using reservoir::view_of;

namespace {

void expect_values(std::size_t found, std::size_t expected, std::string_view what) {
  if (found != expected) throw ShapeMismatch(expected_found(counted(expected, what), std::to_string(found)));
}

/// Checks training data, and keeps it as f64 for as long as it lives.
class TrainingData {
 public:
  void add(const Rows& inputs, const Inputs& expected, const TensorView& targets, std::size_t washout) {
    const Tensor& x = kept_.emplace_back(reservoir::as_series(inputs, expected));
    const std::size_t rows = x.shape()[0];
    const bool one_row = rows == 1 && targets.rank() == 1;
    const Tensor& y = kept_.emplace_back(
        reservoir::as_series(targets, one_row ? Inputs{.width = targets.size()} : Inputs{}));
    if (rows <= washout) {
      throw InvalidInput(washout == 0 ? "there are no rows to train on"
                                      : fmt::format("a washout of {} leaves none of {} to train on", washout,
                                                    counted(rows, "row")));
    }
    expect_values(y.shape()[0], rows, "target row");
    if (y.size() == 0) throw ShapeMismatch("expected at least one target in each row, found 0");
    if (!series_.empty()) {
      expect_values(x.shape()[1], series_.front().inputs.columns, "input column");
      expect_values(y.shape()[1], series_.front().targets.columns, "target column");
    }
    require_finite(x);
    require_finite_targets(y);
    series_.push_back({view_of(x), view_of(y)});
  }

  [[nodiscard]] const std::vector<Series>& series() const { return series_; }

 private:
  static void require_finite_targets(const Tensor& targets) {
    try {
      require_finite(targets);
    } catch (const InvalidCell& cell) {
      throw InvalidInput(cell.problem(),
                         {.field = fmt::format("targets[{}, {}]", cell.row(), cell.column())});
    }
  }

  std::deque<Tensor> kept_;
  std::vector<Series> series_;
};

}  // namespace

struct Esn::State {
  explicit State(const Model& model) : source(model), stack(model.fields()) {
    const Value* stored = reservoir::given(model.fields(), "readout");
    if (stored == nullptr) return;
    readout = {stored->record(), reservoir::readout_weights(model.fields())};
    if (trained() && readout.is_online()) readout.learner.emplace(readout.fields, readout.weights, true);
  }

  [[nodiscard]] bool trained() const { return readout.weights.rows() > 0; }

  [[nodiscard]] Inputs inputs() const {
    Inputs expected = source.inputs();
    if (stack.input_width() > 0) expected.width = stack.input_width();
    return expected;
  }

  /// A copy of the reservoirs that takes rows of this width and suits the readout.
  [[nodiscard]] Stack stack_for(std::size_t width) const {
    if (const auto known = source.inputs().width) expect_values(width, *known, "input");
    Stack copy = stack;
    if (trained()) {
      reservoir::lock_for_readout(copy, source.fields(), width);
    } else {
      copy.lock(width);
    }
    return copy;
  }

  void require_trained() const {
    if (trained()) return;
    throw InvalidInput(readout.fields.empty()
                           ? reservoir::why_untrained(source.fields())
                           : "the readout is not trained yet; fit it, or prepare an RLS or LMS one");
  }

  void require_supervised() const {
    if (readout.fields.empty())
      throw InvalidInput("this network has no readout to train; give it one with set_readout");
    if (readout.fields.at("type").text() == "reward_modulated") {
      throw InvalidInput(
          "reward-modulated learning is not supported: this readout can be run and saved, but not trained");
    }
  }

  void require_online() const {
    require_supervised();
    if (!readout.is_online()) {
      throw InvalidInput(
          "a Ridge readout learns only by fit; switch it to RLS with set_readout, which keeps its weights");
    }
  }

  void require_locked() const {
    if (!stack.locked())
      throw InvalidInput("the reservoirs have had no input yet; give them rows or call prepare");
  }

  /// Generating means something only if an output is the next row of the inputs.
  void warn_if_outputs_are_no_inputs() const {
    using reservoir::given;
    const Value* reads = given(source.fields(), "inputs");
    const Value* gives = given(source.fields(), "targets");
    const Value* training = given(source.fields(), "training");
    const Value* horizon = training == nullptr ? nullptr : given(training->record(), "horizon");
    const std::string_view feeds = "generating feeds each output back as the next input, but this network";
    if (reads != nullptr && gives != nullptr && *reads != *gives) {
      warn(fmt::format("{} does not give the columns that it reads, in their order", feeds));
    } else if (horizon != nullptr && value_text(*horizon) != "1") {
      warn(fmt::format("{} was trained with a horizon of {}", feeds, value_text(*horizon)));
    }
  }

  Tensor predict(const Rows& rows, bool from_reset) {
    require_trained();
    const Tensor series = reservoir::as_series(rows, inputs());
    Stack running = stack_for(series.shape()[1]);
    if (from_reset) running.reset();
    Tensor outputs = reservoir::predict_rows(running, readout.weights, view_of(series));
    stack = std::move(running);
    return outputs;
  }

  void fit(const TrainingData& data, std::size_t washout) {
    Stack running = stack;
    running.lock(data.series().front().inputs.columns);
    reservoir::Readout fresh = {readout.fields};
    reservoir::fit(running, fresh, data.series(), washout);
    adopt(std::move(running), std::move(fresh));
  }

  void adopt(Stack running, reservoir::Readout learned) noexcept {
    stack = std::move(running);
    readout = std::move(learned);
    retrained = true;
  }

  Model source;
  Stack stack;
  /// Its fields are empty if the network has none.
  reservoir::Readout readout;
  bool retrained = false;
};

Esn::Esn(const std::vector<Reservoir>& reservoirs, const Readout& readout, Connection connection,
         const WorkOptions& work) {
  const WorkScope scope(work);
  state_ = std::make_unique<State>(reservoir::new_network(reservoirs, readout, connection));
}

Esn::Esn(const Model& model) {
  if (model.kind() != "esn") throw StructureMismatch(expected_found("a model of kind esn", model.kind()));
  state_ = std::make_unique<State>(model);
}

Esn::Esn(const Esn& other) : state_(std::make_unique<State>(*other.state_)) {}
Esn::Esn(Esn&& other) noexcept = default;
Esn& Esn::operator=(const Esn& other) { return *this = Esn(other); }
Esn& Esn::operator=(Esn&& other) noexcept = default;
Esn::~Esn() = default;

Model Esn::model() const {
  Record fields = state_->source.fields();
  if (const reservoir::Readout& readout = state_->readout; !readout.fields.empty()) {
    Record stored = readout.fields;
    if (state_->trained()) stored.set("weights", reservoir::transposed_tensor(readout.weights.view()));
    if (readout.learner) readout.learner->store(stored);
    fields.set("readout", std::move(stored));
  }
  state_->stack.store(fields);
  if (state_->retrained) {
    // The probes hold answers of the old weights, so they would no longer verify.
    fields.erase("probes");
    const Value* names = reservoir::given(fields, "targets");
    if (names != nullptr && names->tensor().size() != output_width()) fields.erase("targets");
  }
  return {"esn", std::move(fields)};
}

std::size_t Esn::input_width() const noexcept { return state_->stack.input_width(); }
std::size_t Esn::output_width() const noexcept { return state_->readout.weights.rows(); }

void Esn::reset() noexcept { state_->stack.reset(); }

Tensor Esn::predict(const Rows& inputs, const WorkOptions& work) {
  const WorkScope scope(work);
  return state_->predict(inputs, true);
}

Tensor Esn::predict_online(const Rows& inputs, const WorkOptions& work) {
  const WorkScope scope(work);
  return state_->predict(inputs, false);
}

Tensor Esn::transform_online(const Rows& inputs, const WorkOptions& work) {
  const WorkScope scope(work);
  const Tensor series = reservoir::as_series(inputs, state_->inputs());
  Stack running = state_->stack_for(series.shape()[1]);
  Tensor features = reservoir::feature_rows(running, view_of(series));
  state_->stack = std::move(running);
  return features;
}

Tensor Esn::predict_generative(const Rows& prime, std::size_t steps, const WorkOptions& work) {
  const WorkScope scope(work);
  state_->require_trained();
  Inputs expected = state_->inputs();
  if (!expected.width) expected.width = output_width();
  const Tensor series = reservoir::as_series(prime, expected);
  Stack running = state_->stack_for(series.shape()[1]);
  reservoir::run_rows(running, view_of(series), [](std::size_t /*row*/) {});
  Tensor outputs = reservoir::generate_rows(running, state_->readout.weights, steps);
  if (steps > 1) state_->warn_if_outputs_are_no_inputs();
  state_->stack = std::move(running);
  return outputs;
}

void Esn::fit(const Rows& inputs, const TensorView& targets, std::size_t washout, const WorkOptions& work) {
  const WorkScope scope(work);
  state_->require_supervised();
  TrainingData data;
  data.add(inputs, state_->inputs(), targets, washout);
  state_->fit(data, washout);
}

void Esn::fit_sequences(const std::vector<Sequence>& sequences, std::size_t washout,
                        const WorkOptions& work) {
  const WorkScope scope(work);
  state_->require_supervised();
  if (sequences.empty()) throw InvalidInput("there are no sequences to train on");
  TrainingData data;
  for (const Sequence& sequence : sequences) {
    try {
      data.add(sequence.inputs, state_->inputs(), sequence.targets, washout);
    } catch (Error& error) {
      nest_field(error, fmt::format("sequences[{}]", data.series().size()));
      throw;
    }
  }
  state_->fit(data, washout);
}

void Esn::partial_fit(const Rows& inputs, const TensorView& targets, const WorkOptions& work) {
  const WorkScope scope(work);
  state_->require_online();
  TrainingData data;
  data.add(inputs, state_->inputs(), targets, 0);
  const Series& series = data.series().front();
  if (state_->trained()) expect_values(series.targets.columns, output_width(), "target column");
  Stack running = state_->stack_for(series.inputs.columns);
  if (auto& learner = state_->readout.learner; learner && series.inputs.rows == 1) {
    // One row is learned whole or not at all, which spares the copy of P.
    running.advance(reservoir::row_of(series.inputs, 0), reservoir::Threads::one);
    learner->learn(state_->readout.weights, running.features(), reservoir::row_of(series.targets, 0));
    state_->adopt(std::move(running), std::move(state_->readout));
    return;
  }
  reservoir::Readout learning = state_->readout;
  if (!state_->trained()) learning.start(running, series.targets.columns);
  reservoir::partial_fit(running, learning, series);
  state_->adopt(std::move(running), std::move(learning));
}

void Esn::set_readout(const Readout& readout) {
  reservoir::Readout changed = {reservoir::new_readout(readout), state_->readout.weights};
  if (state_->trained()) {
    if (const Value& bias = state_->readout.fields.at("include_bias");
        bias != changed.fields.at("include_bias")) {
      throw InvalidInput(fmt::format("it must stay {}, to keep the trained weights", bias.boolean()),
                         {.field = "readout.include_bias"});
    }
    if (changed.is_online()) changed.learner.emplace(changed.fields, changed.weights, false);
  }
  state_->readout = std::move(changed);
  state_->stack.allow_any_features();
}

void Esn::prepare(std::size_t input_width, std::size_t output_width) {
  if (state_->trained()) {
    expect_values(output_width, this->output_width(), "output");
    state_->stack = state_->stack_for(input_width);
    return;
  }
  state_->require_online();
  if (output_width == 0) throw ShapeMismatch("expected at least one output, found 0");
  Stack running = state_->stack_for(input_width);
  reservoir::Readout started = {state_->readout.fields};
  started.start(running, output_width);
  state_->adopt(std::move(running), std::move(started));
}

void Esn::step(std::span<const double> input, std::span<double> output) {
  State& state = *state_;
  state.require_trained();
  state.require_locked();
  expect_values(input.size(), input_width(), "input");
  expect_values(output.size(), output_width(), "output");
  state.stack.advance(input, reservoir::Threads::one);
  reservoir::read_out(state.readout.weights, state.stack.features(), output);
}

void Esn::learn(std::span<const double> target) {
  State& state = *state_;
  if (!state.readout.learner) {
    state.require_online();
    state.require_trained();
  }
  state.require_locked();
  expect_values(target.size(), output_width(), "target");
  state.readout.learner.value().learn(state.readout.weights, state.stack.features(), target);
  state.retrained = true;
}

}  // namespace modelkeep
