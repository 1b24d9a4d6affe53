#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "modelkeep/esn.h"
#include "models/reservoir/matrix.h"

namespace modelkeep::reservoir {

/// What an RLS or LMS readout needs besides its weights, which have a row for each output.
class OnlineLearner {
 public:
  /// For the validated fields of a readout. RLS takes its P from them if `resume`, and otherwise starts one.
  OnlineLearner(const Record& readout, const Matrix& weights, bool resume);

  /// Learns from one row without allocating. Throws InvalidInput, changing nothing, if a result would not be
  /// finite.
  void learn(Matrix& weights, const double* features, std::span<const double> target);

  /// Whether RLS takes a batch of several rows by `learn_block` rather than row by row.
  [[nodiscard]] bool learns_by_blocks() const;
  /// The rank-k update. After an error, the weights and this learner are of no use.
  void learn_block(Matrix& weights, const MatrixView& features, const MatrixView& targets);

  /// The learning rate of LMS, which takes a batch as one averaged step; nothing for RLS.
  [[nodiscard]] std::optional<double> lms_rate() const { return lms_rate_; }

  void store(Record& readout) const;

 private:
  void propose_weights(const Matrix& weights, const double* features, std::span<const double> target,
                       double rate, const double* direction);
  void learn_rls(const Matrix& weights, const double* features, std::span<const double> target);

  std::optional<double> lms_rate_;
  Esn::Rls rls_;
  /// Only the upper triangle is ever read. The rest is kept as rclib keeps it.
  Matrix p_;
  std::vector<double> gain_;
  Matrix next_weights_;
};

/// Adds to each output's row of `sums` the rows of `directions`, each times `scale` and its error in that
/// output.
void add_error_gradient(const Matrix& weights, const MatrixView& features, const MatrixView& targets,
                        double scale, const MatrixView& directions, Matrix& sums);

}  // namespace modelkeep::reservoir
