#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/step_sharing.h"
#include "modelkeep/record.h"

// The two sorts of reservoir, as they run. Each is built from validated fields whose input width is known.
//
// A time step has two phases. `propose` computes and returns the next state, and may throw. `commit` then
// makes it the current state. A network proposes in all its reservoirs before it commits in any, so a step
// that fails changes nothing. `store` writes the current state back into the fields.
//
// Copies of a layer share their weights, so a copy costs only the size of the state.
namespace modelkeep::reservoir {

/// The most threads that a step may use. A real-time loop must keep to one.
struct Threads {
  std::size_t count = 1;
};

class Exploration;

/// A recurrent layer with sparse connections.
class SparseLayer {
 public:
  explicit SparseLayer(const Record& fields);

  /// With `exploration`, a reward-modulated layer adds its noise to the potential and records the step in it.
  std::span<const double> propose(std::span<const double> input, Threads threads, Exploration* exploration);
  void commit() noexcept;
  void reset() noexcept;
  [[nodiscard]] std::span<const double> state() const { return {state_.data(), state_.size() - 1}; }
  void store(Record& fields) const;
  /// Takes its weights from `fields` again, and keeps its state.
  void reload_weights(const Record& fields);

 private:
  struct Weights;
  struct Step;

  std::shared_ptr<const Weights> weights_;
  // Each has an extra zero at its end, which the padding of kernels::SparseMatrix reads.
  std::vector<double> state_;
  std::vector<double> next_state_;
  // Only a reward-modulated reservoir has a potential. Its leak mixes the old and new potentials, before the
  // activation; other reservoirs mix the old and new states, after it.
  std::vector<double> potential_;
  std::vector<double> next_potential_;
  bool backwards_ = false;
  StepSharing sharing_;
};

/// A layer with no weights, whose state is the last few inputs and their products (monomials).
class NvarLayer {
 public:
  explicit NvarLayer(const Record& fields);

  std::span<const double> propose(std::span<const double> input, Threads threads, Exploration* exploration);
  void commit() noexcept;
  void reset() noexcept;
  [[nodiscard]] std::span<const double> state() const { return state_; }
  void store(Record& fields) const;

 private:
  std::vector<double> state_;
  std::vector<double> next_state_;
  std::vector<double> past_;  ///< The last `num_lags` input rows, newest first.
  /// For each monomial below the highest degree, the position in `past_` of its last factor.
  std::shared_ptr<const std::vector<std::uint32_t>> last_factors_;
};

}  // namespace modelkeep::reservoir
