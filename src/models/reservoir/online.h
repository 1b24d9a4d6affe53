#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "modelkeep/esn.h"
#include "models/reservoir/matrix.h"

namespace modelkeep::reservoir {

/// Updates a readout's weights as rows arrive, by recursive least squares (RLS) or least mean squares (LMS).
/// The weights have a row for each output, and belong to the caller. This holds the rest: the settings,
/// working memory and, for RLS, the matrix P, which estimates the inverse of the features' covariance.
class OnlineLearner {
 public:
  /// `readout` is the readout's validated fields. With `resume`, RLS continues from the P stored there.
  OnlineLearner(const Record& readout, const Matrix& weights, bool resume);

  /// Learns from one row without allocating. Throws InvalidInput, changing nothing, if a result would not be
  /// finite.
  void learn(Matrix& weights, const double* features, std::span<const double> target);

  /// Whether RLS takes a batch of several rows by `learn_block` rather than row by row.
  [[nodiscard]] bool learns_by_blocks() const;
  /// Learns from many rows at once, by the rank-k update. If it throws, the weights and this learner are left
  /// half updated and must be discarded.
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
  /// P is symmetric, so only its upper triangle is read. The entries below are still kept, because files
  /// store them.
  Matrix p_;
  std::vector<double> gain_;
  Matrix next_weights_;
};

/// For each row and output, computes the error, target - weights · features, and adds scale × error × that
/// row of `directions` to the output's row of `sums`.
void add_error_gradient(const Matrix& weights, const MatrixView& features, const MatrixView& targets,
                        double scale, const MatrixView& directions, Matrix& sums);

}  // namespace modelkeep::reservoir
