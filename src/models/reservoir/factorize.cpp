// Eigen's own factorisations cannot be cancelled, and take minutes on a large system. So the outer loops are
// here, with a chance to cancel in each round, and Eigen does the arithmetic within them.

#include "models/reservoir/factorize.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

#include "core/work_scope.h"

namespace modelkeep::reservoir {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;

/// Eigen reads our rows as its columns, so our upper triangle is its lower one.
Eigen::Map<const MatrixXd> transposed(const Matrix& matrix) {
  return {matrix.values().data(), static_cast<Index>(matrix.columns()), static_cast<Index>(matrix.rows())};
}

/// Overwrites the lower triangle with L, where the system is L L'. False if it is not positive definite.
bool factorize_by_cholesky(MatrixXd& system) {
  constexpr Index panel_columns = 256;
  const Index size = system.rows();
  for (Index first = 0; first < size; first += panel_columns) {
    const Index width = std::min(panel_columns, size - first);
    Eigen::Ref<MatrixXd> corner = system.block(first, first, width, width);
    if (Eigen::LLT<Eigen::Ref<MatrixXd>>(corner).info() != Eigen::Success) return false;
    auto panel = system.middleCols(first, width);
    corner.transpose().triangularView<Eigen::Upper>().solveInPlace<Eigen::OnTheRight>(
        panel.bottomRows(size - first - width));
    for (Index later = first + width; later < size; later += panel_columns) {
      check_cancelled();
      const Index columns = std::min(panel_columns, size - later);
      system.block(later, later, size - later, columns).noalias() -=
          panel.bottomRows(size - later) * panel.middleRows(later, columns).transpose();
    }
  }
  return true;
}

/// Overwrites the diagonal with D and what is below it with L, where the system is L D L'.
void factorize_with_diagonal(MatrixXd& system) {
  const Index size = system.rows();
  for (Index k = 0; k < size; ++k) {
    check_cancelled();
    const Eigen::VectorXd scaled = system.diagonal().head(k).cwiseProduct(system.row(k).head(k).transpose());
    system.col(k).tail(size - k).noalias() -= system.bottomLeftCorner(size - k, k) * scaled;
    if (const double pivot = system(k, k); pivot != 0) system.col(k).tail(size - k - 1) /= pivot;
  }
}

/// For a system that may be singular. Its unknowns are taken in the order of a falling diagonal. `system` is
/// only room to work in.
void solve_with_pivoting(const Matrix& upper, double shift, MatrixXd& system, MatrixXd& sides) {
  const auto lower = transposed(upper);
  std::vector<Index> order(upper.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index i) { return std::abs(lower(i, i) + shift); });
  for (Index column = 0; column < system.cols(); ++column) {
    check_cancelled();
    for (Index row = column; row < system.rows(); ++row) {
      const auto [low, high] =
          std::minmax(order[static_cast<std::size_t>(row)], order[static_cast<std::size_t>(column)]);
      system(row, column) = lower(high, low) + (row == column ? shift : 0);
    }
  }
  factorize_with_diagonal(system);

  MatrixXd solution = sides(order, Eigen::indexing::all);
  system.triangularView<Eigen::UnitLower>().solveInPlace(solution);
  for (Index k = 0; k < system.rows(); ++k) {
    if (std::abs(system(k, k)) > std::numeric_limits<double>::min()) {
      solution.row(k) /= system(k, k);
    } else {
      solution.row(k).setZero();
    }
  }
  system.transpose().triangularView<Eigen::UnitUpper>().solveInPlace(solution);
  sides(order, Eigen::indexing::all) = solution;
}

}  // namespace

void solve_symmetric(const Matrix& upper, double shift, Matrix& sides) {
  MatrixXd system = transposed(upper);
  system.diagonal().array() += shift;
  MatrixXd solution = transposed(sides);
  if (factorize_by_cholesky(system)) {
    system.triangularView<Eigen::Lower>().solveInPlace(solution);
    system.transpose().triangularView<Eigen::Upper>().solveInPlace(solution);
  } else {
    solve_with_pivoting(upper, shift, system, solution);
  }
  std::copy_n(solution.data(), solution.size(), sides.values().begin());
}

}  // namespace modelkeep::reservoir
