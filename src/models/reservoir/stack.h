#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "models/reservoir/layers.h"

namespace modelkeep::reservoir {

/// The reservoirs of a network and their state. Copies share all but the state.
class Stack {
 public:
  /// From the validated fields of a network. It runs once its input width is locked.
  explicit Stack(const Record& network);

  /// 0 until locked.
  [[nodiscard]] std::size_t input_width() const { return input_width_; }
  /// Fixes the input width, drawing the input weights that are missing. Throws if it is fixed otherwise.
  void lock(std::size_t input_width);
  [[nodiscard]] bool locked() const { return !layers_.empty(); }

  /// One time step. `input` has the locked width.
  void advance(std::span<const double> input, Threads threads);
  void reset() noexcept;
  /// For when a reward-modulated readout, which alone refuses features that are not finite, has been
  /// replaced.
  void allow_any_features() noexcept { needs_finite_features_ = false; }

  [[nodiscard]] std::size_t feature_count() const { return features_.size() - 1; }
  /// What reaches the readout, then a 1 for its bias.
  [[nodiscard]] const double* features() const { return features_.data(); }

  /// Writes the reservoirs, as they are now, into the fields of their network.
  void store(Record& network) const;

 private:
  void build_layers();
  void gather_features() noexcept;

  /// The connection and the reservoirs, with stale states once there are layers.
  std::shared_ptr<const Record> fields_;
  std::vector<std::variant<SparseLayer, NvarLayer>> layers_;
  std::vector<double> features_ = {1};
  std::size_t input_width_ = 0;
  bool parallel_;
  bool needs_finite_features_;
  bool was_reset_ = false;
};

}  // namespace modelkeep::reservoir
