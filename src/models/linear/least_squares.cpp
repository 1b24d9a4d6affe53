#include "models/linear/least_squares.h"

#include <Eigen/QR>
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/dtype.h"
#include "core/work_scope.h"

namespace modelkeep {
namespace {

using Eigen::Index;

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
      x.copy_row(row, factor, at, 0);
      y.copy_row(row, factor, at, static_cast<Index>(x.columns()));
    }
    const Eigen::HouseholderQR<Eigen::MatrixXd> qr(factor);
    factor = qr.matrixQR().topRows(std::min(at, factor.cols())).triangularView<Eigen::Upper>();
  }
  report_progress(rows, rows);
  return factor;
}

}  // namespace

LeastSquares solve_least_squares(const TensorView& features, const TensorView& targets, bool with_intercept) {
  const std::size_t rows = features.shape()[0];
  ScaledColumns x(features, with_intercept);
  ScaledColumns y(targets, with_intercept);
  const Eigen::MatrixXd factor = triangular_factor(x, y, rows);

  Eigen::CompleteOrthogonalDecomposition<Eigen::MatrixXd> solver;
  // A column counts as dependent when its pivot is no larger than the rounding error of the scaled data.
  // Eigen takes that threshold relative to the largest pivot.
  const Eigen::MatrixXd left = factor.leftCols(static_cast<Index>(x.columns()));
  const double noise =
      4 * std::numeric_limits<double>::epsilon() * std::sqrt(static_cast<double>(features.size()));
  const double largest_pivot = left.colwise().norm().maxCoeff();
  solver.setThreshold(std::min(1.0, noise / largest_pivot) + 64 * std::numeric_limits<double>::epsilon());
  solver.compute(left);
  const Eigen::MatrixXd solution = solver.solve(factor.rightCols(static_cast<Index>(y.columns())));

  LeastSquares fit{.coefficients = {}, .intercepts = {}, .rank = static_cast<std::size_t>(solver.rank())};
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
