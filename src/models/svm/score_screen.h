#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "core/lazy.h"
#include "models/classical/screening.h"
#include "models/svm/machines.h"
#include "models/svm/one_against_one.h"

namespace modelkeep {

/// Estimates the scores of machines with the rbf kernel, for screening (see screening.h).
class ScoreScreen {
 public:
  /// `machines` must outlive this.
  explicit ScoreScreen(const Machines& machines) : machines_(&machines) {}

  /// Whether the machines are of a sort that it can estimate.
  [[nodiscard]] bool suits() const;

  /// For each row and machine, a range that holds the score which Machines would give.
  [[nodiscard]] std::vector<ScoreRange> score_ranges(const RowBlock& block) const;

 private:
  /// Some support vectors of one class, few enough to stay in the first-level cache.
  struct Chunk {
    std::size_t of_class;
    kernels::PackedMatrix<float> vectors;
    /// The vectors' rows of coefficients, and then a row of each vector's largest in magnitude.
    std::vector<float> weights;
  };
  struct Prepared {
    CenteredPoints points;
    std::vector<Chunk> chunks;
  };

  [[nodiscard]] std::size_t classes() const { return machines_->coefficients().rows + 1; }
  /// The sum of the magnitudes of all the coefficients.
  [[nodiscard]] double total_weight() const;
  [[nodiscard]] std::optional<Prepared> prepare() const;
  [[nodiscard]] Chunk make_chunk(const CenteredPoints& points, std::size_t of_class, std::size_t first) const;
  void estimate_dense(const Prepared& prepared, const RowBlock& block, ScoreRange* out) const;
  void estimate_sparse(const SparseBlock& rows, ScoreRange* out) const;

  const Machines* machines_;
  Lazy<double> total_weight_;
  Lazy<std::optional<Prepared>> prepared_;
};

}  // namespace modelkeep
