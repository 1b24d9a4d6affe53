#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "models/reservoir/layers.h"

namespace modelkeep::reservoir {

/// All the reservoirs of a network, joined in series or in parallel, with their current state. Copies share
/// the weights, so callers run a copy and keep it only if the whole call succeeds.
///
/// A new network does not know how wide its input rows are, and so has no input weights yet. The first input
/// "locks" the width and creates them. Only a locked stack can advance.
class Stack {
 public:
  /// `network` is the validated fields of a model of the kind "esn".
  explicit Stack(const Record& network);

  /// 0 while the width is unknown.
  [[nodiscard]] std::size_t input_width() const { return input_width_; }
  /// Fixes the input width and draws any missing input weights. Throws ShapeMismatch if another width is
  /// fixed already.
  void lock(std::size_t input_width);
  [[nodiscard]] bool locked() const { return !layers_.empty(); }

  /// Runs one time step. If it throws, the state is unchanged. `explorations` is either empty or has an entry
  /// for each reservoir, which is null unless that reservoir explores.
  void advance(std::span<const double> input, Threads threads,
               std::span<Exploration* const> explorations = {});
  void reset() noexcept;
  /// Sets whether a step fails if a feature is not finite. Only a reward-modulated readout asks for that.
  void require_finite_features(bool required) noexcept { needs_finite_features_ = required; }

  /// The number of reservoirs.
  [[nodiscard]] std::size_t size() const { return fields_->at("reservoirs").list().size(); }
  /// The settings and current weights of a reservoir. The state in them may be out of date.
  [[nodiscard]] const Record& layer_fields(std::size_t index) const {
    return fields_->at("reservoirs").list()[index].record();
  }
  /// Replaces the values of a sparse reservoir's recurrent connections.
  void set_connections(std::size_t index, Tensor values);

  [[nodiscard]] std::size_t feature_count() const { return features_.size() - 1; }
  /// The `feature_count()` values that reach the readout, followed by a 1 for its bias to multiply.
  [[nodiscard]] const double* features() const { return features_.data(); }

  /// Writes the reservoirs, as they are now, into the fields of their network.
  void store(Record& network) const;

 private:
  void build_layers();
  void gather_features() noexcept;

  /// The fields `connection` and `reservoirs`. The states in them are out of date once `layers_` exists.
  std::shared_ptr<const Record> fields_;
  std::vector<std::variant<SparseLayer, NvarLayer>> layers_;
  std::vector<double> features_ = {1};
  std::size_t input_width_ = 0;
  bool parallel_;
  bool needs_finite_features_;
  bool was_reset_ = false;
};

}  // namespace modelkeep::reservoir
