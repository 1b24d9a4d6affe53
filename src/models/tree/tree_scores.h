#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "models/tree/tree_engine.h"

namespace modelkeep {

/// Turns an ensemble's leaves into a row's scores: their mean for a forest, and for a boosted model their sum
/// with a baseline.
class TreeScores {
 public:
  TreeScores(Fields& fields, std::unique_ptr<Ensemble> ensemble);
  /// Whether the field `aggregation` asks for a sum.
  static bool read_summed(Fields& fields);

  [[nodiscard]] bool summed() const { return summed_; }
  [[nodiscard]] const EnsembleShape& shape() const { return shape_; }
  [[nodiscard]] const Ensemble& ensemble() const { return *ensemble_; }

  /// Writes the scores of a block that follows the plan of `engine`.
  void compute(const TreeEngine& engine, const RowBlock& block, double* out) const;
  /// Makes scores ready for a link, by dividing them by the number of rounds if the model averages those.
  void average_rounds(double* scores, std::size_t rows) const;

 private:
  void add_baseline_last(double* sums, std::size_t rows) const;

  std::unique_ptr<Ensemble> ensemble_;
  EnsembleShape shape_;
  bool summed_;
  std::vector<double> baseline_;
  bool baseline_last_;
  double scale_;
  /// What `average_rounds` divides by.
  std::size_t averaged_rounds_ = 1;
};

}  // namespace modelkeep
