#include "models/reservoir/factorize.h"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

#include "modelkeep/error.h"

namespace modelkeep::reservoir {
namespace {

/// Eigen reads our rows as its columns, so our upper triangle is its lower one.
Eigen::Map<const Eigen::MatrixXd> transposed(const Matrix& matrix) {
  return {matrix.values().data(), static_cast<Eigen::Index>(matrix.columns()),
          static_cast<Eigen::Index>(matrix.rows())};
}

}  // namespace

void solve_symmetric(const Matrix& upper, double shift, Matrix& sides) {
  Eigen::MatrixXd system;
  const auto load_system = [&] {
    system = transposed(upper);
    system.diagonal().array() += shift;
  };
  Eigen::MatrixXd solution = transposed(sides);
  load_system();
  if (const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> plain(system); plain.info() == Eigen::Success) {
    plain.solveInPlace(solution);
  } else {
    load_system();
    solution = Eigen::LDLT<Eigen::MatrixXd>(system).solve(solution).eval();
  }
  std::copy_n(solution.data(), solution.size(), sides.values().begin());
}

double largest_eigenvalue_modulus(const Matrix& square) {
  const Eigen::EigenSolver<Eigen::MatrixXd> solver(transposed(square), false);
  if (solver.info() != Eigen::Success) {
    throw InvalidInput("the eigenvalues did not converge; use power iteration",
                       {.field = "spectral_radius_method"});
  }
  return solver.eigenvalues().cwiseAbs().maxCoeff();
}

}  // namespace modelkeep::reservoir
