#include "models/linear/least_squares.h"

#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "core/dtype.h"
#include "core/work_scope.h"

namespace modelkeep {
namespace {

using Eigen::Index;

constexpr std::size_t rows_read_between_checks = 1024;

/// Reads a matrix with each column scaled to below 1 and, if asked, centred. Otherwise a column in tiny units
/// would look like rounding noise beside one in huge units, and be dropped from the fit. The scales are
/// powers of two, so scaling loses no bits.
class ScaledColumns {
 public:
  ScaledColumns(const TensorView& matrix, bool centered)
      : matrix_(matrix),
        row_(matrix.shape()[1]),
        exponents_(row_.size()),
        origins_(row_.size()),
        means_(row_.size()) {
    std::vector<double> largest(columns());
    for_each_cell([&](std::size_t j, double value) { largest[j] = std::max(largest[j], std::abs(value)); });
    for (std::size_t j = 0; j < columns(); ++j) std::frexp(largest[j], &exponents_[j]);
    if (!centered) return;
    // Subtract the last row, which `row_` still holds, before averaging. A constant column then becomes
    // exactly zero, where subtracting its rounded mean would leave noise for the fit to follow.
    for (std::size_t j = 0; j < columns(); ++j) origins_[j] = std::ldexp(row_[j], -exponents_[j]);
    for_each_cell([&](std::size_t j, double value) { means_[j] += from_origin(j, value); });
    for (double& mean : means_) mean /= static_cast<double>(matrix.shape()[0]);
  }

  [[nodiscard]] std::size_t columns() const { return row_.size(); }
  [[nodiscard]] int exponent(std::size_t j) const { return exponents_[j]; }
  [[nodiscard]] double mean(std::size_t j) const {
    return std::ldexp(origins_[j] + means_[j], exponents_[j]);
  }

  void copy_row(std::size_t row, Eigen::MatrixXd& to, Index to_row, Index to_column) {
    copy_as_doubles(matrix_, row * columns(), row_);
    for (std::size_t j = 0; j < columns(); ++j) to(to_row, to_column++) = from_origin(j, row_[j]) - means_[j];
  }

 private:
  [[nodiscard]] double from_origin(std::size_t j, double value) const {
    return std::ldexp(value, -exponents_[j]) - origins_[j];
  }

  template <class Visit>
  void for_each_cell(const Visit& visit) {
    for (std::size_t row = 0; row < matrix_.shape()[0]; ++row) {
      if ((row + 1) % rows_read_between_checks == 0) check_cancelled();
      copy_as_doubles(matrix_, row * columns(), row_);
      for (std::size_t j = 0; j < columns(); ++j) visit(j, row_[j]);
    }
  }

  const TensorView& matrix_;
  std::vector<double> row_;
  std::vector<int> exponents_;
  std::vector<double> origins_;
  std::vector<double> means_;
};

/// Leaves R in the upper triangle and the reflections that make up Q below it, and returns their strengths.
/// Eigen cannot be cancelled, so it is given a panel of columns at a time.
Eigen::VectorXd qr_in_place(Eigen::MatrixXd& matrix) {
  // Eigen applies reflections as matrix products once there are this many.
  constexpr Index panel_width = 48;
  constexpr Index update_width = 256;
  Eigen::VectorXd strengths(std::min(matrix.rows(), matrix.cols()));
  for (Index first = 0; first < strengths.size(); first += panel_width) {
    const Index width = std::min(panel_width, strengths.size() - first);
    const Index height = matrix.rows() - first;
    const Eigen::HouseholderQR<Eigen::MatrixXd> panel(matrix.block(first, first, height, width));
    matrix.block(first, first, height, width) = panel.matrixQR();
    strengths.segment(first, width) = panel.hCoeffs();
    for (Index column = first + width; column < matrix.cols(); column += update_width) {
      check_cancelled();
      matrix.block(first, column, height, std::min(update_width, matrix.cols() - column))
          .applyOnTheLeft(panel.householderQ().adjoint());
    }
  }
  return strengths;
}

/// Returns R of the QR factorisation of the matrix [x y]. R has the same least-squares solutions as [x y],
/// but no more rows than columns. Each block of rows is stacked under the R so far and factorised again.
Eigen::MatrixXd triangular_factor(ScaledColumns& x, ScaledColumns& y, std::size_t rows) {
  const std::size_t width = x.columns() + y.columns();
  const std::size_t block = std::max<std::size_t>(1024, 4 * width);
  Eigen::MatrixXd factor(0, width);
  for (std::size_t first = 0; first < rows; first += block) {
    report_progress(first, rows);
    const std::size_t end = std::min(rows, first + block);
    Index at = factor.rows();
    factor.conservativeResize(at + static_cast<Index>(end - first), Eigen::NoChange);
    for (std::size_t row = first; row < end; ++row, ++at) {
      if ((row + 1) % rows_read_between_checks == 0) check_cancelled();
      x.copy_row(row, factor, at, 0);
      y.copy_row(row, factor, at, static_cast<Index>(x.columns()));
    }
    qr_in_place(factor);
    factor = Eigen::MatrixXd(factor.topRows(std::min(at, factor.cols())).triangularView<Eigen::Upper>());
  }
  report_progress(rows, rows);
  return factor;
}

/// Makes the first columns of [x y] triangular, always taking next the column of x that has the most left
/// outside the span of those before. `order` follows the swaps. Returns the rank: it stops when what is left
/// is no larger than `noise`, the rounding error of the data, and that of the arithmetic.
Index pivot_columns(Eigen::MatrixXd& system, std::vector<Index>& order, double noise) {
  const auto unknowns = static_cast<Index>(order.size());
  Eigen::VectorXd left_over = system.colwise().norm();
  const double largest = left_over.head(unknowns).maxCoeff();
  const double negligible = noise + 64 * std::numeric_limits<double>::epsilon() * largest;
  Index rank = 0;
  for (; rank < std::min(system.rows(), unknowns); ++rank) {
    check_cancelled();
    Index ahead = 0;
    if (left_over.segment(rank, unknowns - rank).maxCoeff(&ahead) <= negligible) break;
    system.col(rank).swap(system.col(rank + ahead));
    std::swap(order[static_cast<std::size_t>(rank)], order[static_cast<std::size_t>(rank + ahead)]);
    const Index below = system.rows() - rank - 1;
    double strength = 0;
    double diagonal = 0;
    system.col(rank).tail(below + 1).makeHouseholderInPlace(strength, diagonal);
    system(rank, rank) = diagonal;
    auto direction = system.col(rank).tail(below);
    for (Index j = rank + 1; j < system.cols(); ++j) {
      auto rest = system.col(j).tail(below);
      const double along = strength * (system(rank, j) + direction.dot(rest));
      system(rank, j) -= along;
      rest -= along * direction;
      left_over[j] = rest.norm();
    }
    direction.setZero();
  }
  return rank;
}

/// The shortest solution of the first `rank` equations of a system that `pivot_columns` has made triangular.
Eigen::MatrixXd shortest_solution(const Eigen::MatrixXd& system, Index unknowns, Index rank) {
  const Index targets = system.cols() - unknowns;
  Eigen::MatrixXd solution = Eigen::MatrixXd::Zero(unknowns, targets);
  if (rank == 0) return solution;
  solution.topRows(rank) = system.topRightCorner(rank, targets);
  if (rank == unknowns)
    return system.topLeftCorner(rank, rank).triangularView<Eigen::Upper>().solve(solution);
  // If the equations' transpose is Q R, the solution is Q times that of R's transpose, padded with zeros.
  Eigen::MatrixXd transposed = system.topLeftCorner(rank, unknowns).transpose();
  const Eigen::VectorXd strengths = qr_in_place(transposed);
  transposed.topRows(rank).transpose().triangularView<Eigen::Lower>().solveInPlace(solution.topRows(rank));
  solution.applyOnTheLeft(Eigen::householderSequence(transposed, strengths));
  return solution;
}

}  // namespace

LeastSquares solve_least_squares(const TensorView& features, const TensorView& targets, bool with_intercept) {
  const std::size_t rows = features.shape()[0];
  ScaledColumns x(features, with_intercept);
  ScaledColumns y(targets, with_intercept);
  Eigen::MatrixXd system = triangular_factor(x, y, rows);

  const double noise =
      4 * std::numeric_limits<double>::epsilon() * std::sqrt(static_cast<double>(features.size()));
  std::vector<Index> order(x.columns());
  std::iota(order.begin(), order.end(), Index{0});
  const Index rank = pivot_columns(system, order, noise);
  const Eigen::MatrixXd pivoted = shortest_solution(system, static_cast<Index>(order.size()), rank);
  Eigen::MatrixXd solution(pivoted.rows(), pivoted.cols());
  for (std::size_t j = 0; j < order.size(); ++j) solution.row(order[j]) = pivoted.row(static_cast<Index>(j));

  LeastSquares fit{.coefficients = {}, .intercepts = {}, .rank = static_cast<std::size_t>(rank)};
  for (std::size_t t = 0; t < y.columns(); ++t) {
    double intercept = y.mean(t);
    for (std::size_t j = 0; j < x.columns(); ++j) {
      const double scaled = solution(static_cast<Index>(j), static_cast<Index>(t));
      fit.coefficients.push_back(std::ldexp(scaled, y.exponent(t) - x.exponent(j)));
      intercept -= fit.coefficients.back() * x.mean(j);
    }
    fit.intercepts.push_back(intercept);
  }
  return fit;
}

}  // namespace modelkeep
