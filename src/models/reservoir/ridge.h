#pragma once

#include <cstddef>

#include "modelkeep/esn.h"
#include "models/reservoir/matrix.h"

namespace modelkeep::reservoir {

/// Gathers features Z and targets Y a block of rows at a time, and solves (Z'Z + alpha I) W = Z'Y.
/// Cholesky and plain conjugate gradients keep only Z'Z and Z'Y, so their memory does not grow with the rows.
class RidgeProblem {
 public:
  /// `solver` must not be `automatic`. `rows` is the total that will be added, and `columns` includes the
  /// bias.
  RidgeProblem(Esn::RidgeSolver solver, std::size_t rows, std::size_t columns, std::size_t outputs);

  void add(const MatrixView& features, const MatrixView& targets);
  /// A row of weights for each output. Throws InvalidInput if the solver does not converge.
  [[nodiscard]] Matrix solve(double alpha, double tolerance) const;

 private:
  [[nodiscard]] Matrix solve_dual(double alpha) const;
  [[nodiscard]] Matrix solve_iteratively(double alpha, double tolerance) const;

  Esn::RidgeSolver solver_;
  std::size_t added_ = 0;
  /// The upper triangle of Z'Z. It is empty for the solvers that keep Z and Y themselves.
  Matrix gram_;
  /// Y'Z.
  Matrix moments_;
  Matrix features_;
  Matrix targets_;
};

/// The solver that `automatic` chooses for a problem of this size. `features` does not count the bias.
[[nodiscard]] Esn::RidgeSolver automatic_solver(std::size_t features, std::size_t rows);

}  // namespace modelkeep::reservoir
