// The QR algorithm with Francis's double shift, for eigenvalues only. Eigen has one, but it cannot be
// cancelled, and a large reservoir keeps it busy for an hour.
//
// Reflections, which keep the eigenvalues, first clear everything below the subdiagonal (Hessenberg form).
// Each sweep then shrinks the last subdiagonal entries. Once one is negligible, the block of one or two rows
// below it gives its eigenvalues directly, and the work goes on with the rows above.

#include "models/reservoir/eigenvalues.h"

#include <Eigen/Householder>
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/work_scope.h"
#include "modelkeep/error.h"

namespace modelkeep::reservoir {
namespace {

using Eigen::Index;
using SquareBlock = Eigen::Ref<Eigen::MatrixXd>;

void reduce_to_hessenberg(SquareBlock a, double* scratch) {
  for (Index column = 0; column + 2 < a.rows(); ++column) {
    check_cancelled();
    const Index below = a.rows() - column - 1;
    double strength = 0;
    double remainder = 0;
    a.col(column).tail(below).makeHouseholderInPlace(strength, remainder);
    auto direction = a.col(column).tail(below - 1);
    a.bottomRightCorner(below, below).applyHouseholderOnTheLeft(direction, strength, scratch);
    a.rightCols(below).applyHouseholderOnTheRight(direction, strength, scratch);
    a(column + 1, column) = remainder;
    direction.setZero();
  }
}

/// Of a block of one or two rows.
double largest_modulus_of_small(const SquareBlock& a) {
  if (a.rows() == 1) return std::abs(a(0, 0));
  const double mean = (a(0, 0) + a(1, 1)) / 2;
  const double half_gap = (a(0, 0) - a(1, 1)) / 2;
  const double discriminant = (half_gap * half_gap) + (a(0, 1) * a(1, 0));
  const double root = std::sqrt(std::abs(discriminant));
  return discriminant < 0 ? std::hypot(mean, root) : std::abs(mean) + root;
}

/// Applies to both sides of `a`, at the rows and columns from `first` on, the reflection that turns `vector`
/// onto its first axis.
template <int Size>
void reflect(SquareBlock a, Index first, const Eigen::Matrix<double, Size, 1>& vector, double* scratch) {
  Eigen::Matrix<double, Size - 1, 1> direction;
  double strength = 0;
  double remainder = 0;
  vector.makeHouseholder(direction, strength, remainder);
  a.block(first, first, Size, a.cols() - first).applyHouseholderOnTheLeft(direction, strength, scratch);
  a.block(0, first, std::min(first + Size + 1, a.rows()), Size)
      .applyHouseholderOnTheRight(direction, strength, scratch);
  if (first == 0) return;
  // After the first reflection of a sweep, `vector` is this part of the previous column.
  a.col(first - 1).segment(first, Size).setZero();
  a(first, first - 1) = remainder;
}

/// One sweep over a block of at least three rows. Its two shifts are the eigenvalues of the last 2 by 2
/// corner. Those can cycle without progress, which `unsettle` breaks by taking others.
void sweep(SquareBlock a, bool unsettle, double* scratch) {
  const Index last = a.rows() - 1;
  double upper = a(last - 1, last - 1);
  double lower = a(last, last);
  double across = a(last - 1, last) * a(last, last - 1);
  if (unsettle) {
    const double size = std::abs(a(last, last - 1)) + std::abs(a(last - 1, last - 2));
    upper = lower = lower + (0.75 * size);
    across = -0.4375 * size * size;
  }
  // The first column of (a - first shift)(a - second shift), which is real even if the shifts are not.
  const Eigen::Vector3d start(((a(0, 0) - upper) * (a(0, 0) - lower)) - across + (a(0, 1) * a(1, 0)),
                              a(1, 0) * ((a(0, 0) - upper) + (a(1, 1) - lower)), a(1, 0) * a(2, 1));
  // This leaves a bulge below the subdiagonal, which the other reflections chase down and out.
  reflect<3>(a, 0, start.stableNormalized(), scratch);
  for (Index row = 1; row + 1 < last; ++row) reflect<3>(a, row, a.col(row - 1).segment<3>(row), scratch);
  reflect<2>(a, last - 1, a.col(last - 2).tail<2>(), scratch);
}

}  // namespace

double largest_eigenvalue_modulus(Matrix square) {
  constexpr Index max_sweeps_per_row = 40;
  constexpr int sweeps_before_unsettling = 10;
  const auto size = static_cast<Index>(square.rows());
  // Eigen sees the transpose, which has the same eigenvalues.
  Eigen::Map<Eigen::MatrixXd> a(square.values().data(), size, size);
  Eigen::VectorXd scratch(size);
  // An entry this small is no more than the rounding error of the reflections.
  const double negligible = std::numeric_limits<double>::epsilon() * a.lpNorm<Eigen::Infinity>();
  reduce_to_hessenberg(a, scratch.data());

  double largest = 0;
  Index sweeps_left = max_sweeps_per_row * size;
  int sweeps_without_result = 0;
  for (Index end = size; end > 0;) {
    check_cancelled();
    Index begin = end - 1;
    while (begin > 0 && std::abs(a(begin, begin - 1)) > negligible) --begin;
    auto block = a.block(begin, begin, end - begin, end - begin);
    if (block.rows() <= 2) {
      largest = std::max(largest, largest_modulus_of_small(block));
      end = begin;
      sweeps_without_result = 0;
    } else if (sweeps_left-- > 0) {
      sweep(block, ++sweeps_without_result % sweeps_before_unsettling == 0, scratch.data());
    } else {
      throw InvalidInput("the eigenvalues did not converge; use power iteration",
                         {.field = "spectral_radius_method"});
    }
  }
  return largest;
}

}  // namespace modelkeep::reservoir
