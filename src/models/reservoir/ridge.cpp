#include "models/reservoir/ridge.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/parallel.h"
#include "core/sizes.h"
#include "core/work_scope.h"
#include "kernels/vectors.h"
#include "modelkeep/error.h"
#include "models/reservoir/factorize.h"

namespace modelkeep::reservoir {
namespace {

using Solver = Esn::RidgeSolver;
using Vector = std::vector<double>;
using Operator = FunctionRef<void(const Vector& x, Vector& out)>;

double dot(const Vector& x, const Vector& y) { return kernels::dot(x.data(), y.data(), x.size()); }
void add_scaled(double scale, const Vector& x, Vector& y) {
  kernels::add_scaled(scale, x.data(), y.data(), x.size());
}

/// upper += a'a, in parts that cover equal areas of the triangle. There is one for each thread, or more if
/// they would otherwise run too long between two chances to cancel.
void add_gram(const MatrixView& a, Matrix& upper) {
  constexpr std::size_t min_rows_per_part = 100;
  constexpr std::size_t products_per_part = std::size_t{1} << 31U;
  const std::size_t threads = thread_count();
  const std::size_t rounds = 1 + (a.rows * a.columns * a.columns / 2 / products_per_part / threads);
  const std::size_t parts = std::clamp<std::size_t>(a.columns / min_rows_per_part, 1, rounds * threads);
  const auto edge = [&](std::size_t part) {
    const double left = std::sqrt(1 - (static_cast<double>(part) / static_cast<double>(parts)));
    return a.columns - static_cast<std::size_t>(left * static_cast<double>(a.columns));
  };
  parallel_for(parts, 1, [&](std::size_t part, std::size_t next) {
    kernels::add_gram_upper(a, upper.row(0), upper.columns(), edge(part), edge(next));
  });
}

/// Computes out = z'z x in one pass over z. The rows are divided into parts in a way that does not depend on
/// the number of threads, so neither does the rounding of the sum.
void multiply_by_gram_of(const Matrix& z, const Vector& x, Vector& out) {
  constexpr std::size_t max_parts = 16;
  constexpr std::size_t values_per_part = 1U << 16U;
  const std::size_t grain = std::max(ceil_div(z.rows(), max_parts), ceil_div(values_per_part, z.columns()));
  Matrix sums(ceil_div(z.rows(), grain), z.columns());
  parallel_for(z.rows(), grain, [&](std::size_t begin, std::size_t end) {
    for (std::size_t row = begin; row < end; ++row) {
      kernels::add_scaled(kernels::dot(z.row(row), x.data(), x.size()), z.row(row), sums.row(begin / grain),
                          x.size());
    }
  });
  std::ranges::fill(out, 0);
  for (std::size_t part = 0; part < sums.rows(); ++part)
    kernels::add_scaled(1, sums.row(part), out.data(), out.size());
}

/// Solves A x = b by conjugate gradients, where `multiply` applies A and `residual` starts as b. The
/// preconditioner divides by `diagonal`.
Vector conjugate_gradient(Operator multiply, const Vector& diagonal, Vector residual, double tolerance) {
  const std::size_t size = residual.size();
  // In exact arithmetic `size` iterations suffice, but with rounding an ill-conditioned system needs far
  // more.
  const std::size_t max_iterations = (2 * size) + 2000;
  // Scale b to about 1, so that the squares of tiny or huge targets stay in range. Scaling by a power of two
  // is exact.
  int exponent = 0;
  std::frexp(std::ranges::max(residual, {}, [](double value) { return std::abs(value); }), &exponent);
  for (double& value : residual) value = std::ldexp(value, -exponent);
  const double start = std::sqrt(dot(residual, residual));
  Vector solution(size);
  Vector direction(size);
  Vector scratch(size);
  double relative = start == 0 ? 0 : 1;
  double previous = 1;
  std::size_t iteration = 0;
  for (; iteration < max_iterations && relative >= tolerance; ++iteration) {
    check_cancelled();
    std::ranges::transform(residual, diagonal, scratch.begin(), std::divides());
    const double current = dot(residual, scratch);
    add_scaled(current / previous, direction, scratch);
    direction.swap(scratch);
    previous = current;
    multiply(direction, scratch);
    const double length = current / dot(direction, scratch);
    add_scaled(length, direction, solution);
    add_scaled(-length, scratch, residual);
    relative = std::sqrt(dot(residual, residual)) / start;
  }
  for (double& value : solution) value = std::ldexp(value, exponent);
  if (relative < tolerance) return solution;
  throw InvalidInput(
      fmt::format("conjugate gradients did not converge: after {} iterations the residual is {:.3g} and the "
                  "tolerance {}; raise alpha or the tolerance, or use the cholesky solver",
                  iteration, relative, tolerance));
}

void copy_rows(const MatrixView& source, Matrix& target, std::size_t first) {
  for (std::size_t row = 0; row < source.rows; ++row)
    std::ranges::copy(row_of(source, row), target.row(first + row));
}

}  // namespace

Esn::RidgeSolver automatic_solver(std::size_t features, std::size_t rows) {
  if (features >= 4000) return Solver::conjugate_gradient_implicit;
  return features > rows && features > 100 ? Solver::dual_cholesky : Solver::cholesky;
}

RidgeProblem::RidgeProblem(Solver solver, std::size_t rows, std::size_t columns, std::size_t outputs)
    : solver_(solver), moments_(outputs, columns) {
  if (solver == Solver::cholesky || solver == Solver::conjugate_gradient) {
    gram_ = Matrix::square(columns, "this solver");
  } else {
    features_ = Matrix(rows, columns);
    targets_ = Matrix(rows, outputs);
  }
}

void RidgeProblem::add(const MatrixView& features, const MatrixView& targets) {
  kernels::add_transposed_product(targets, features, moments_.row(0), moments_.columns());
  if (gram_.rows() > 0) {
    add_gram(features, gram_);
  } else {
    copy_rows(features, features_, added_);
    copy_rows(targets, targets_, added_);
  }
  added_ += features.rows;
}

Matrix RidgeProblem::solve(double alpha, double tolerance) const {
  if (!all_finite(gram_.values()) || !all_finite(moments_.values())) {
    throw InvalidInput("the features or targets are so large that their products overflow; scale them down");
  }
  if (solver_ == Solver::dual_cholesky) return solve_dual(alpha);
  if (solver_ != Solver::cholesky) return solve_iteratively(alpha, tolerance);
  Matrix weights = moments_;
  solve_symmetric(gram_, alpha, weights);
  return weights;
}

Matrix RidgeProblem::solve_dual(double alpha) const {
  Matrix kernel = Matrix::square(features_.rows(), "the dual_cholesky solver");
  add_gram(Matrix::transpose_of(features_.view()).view(), kernel);
  if (!all_finite(kernel.values()))
    throw InvalidInput("the features are so large that their products overflow; scale them down");
  Matrix dual = Matrix::transpose_of(targets_.view());
  solve_symmetric(kernel, alpha, dual);
  Matrix weights(moments_.rows(), moments_.columns());
  kernels::add_transposed_product(Matrix::transpose_of(dual.view()).view(), features_.view(), weights.row(0),
                                  weights.columns());
  return weights;
}

Matrix RidgeProblem::solve_iteratively(double alpha, double tolerance) const {
  const std::size_t size = moments_.columns();
  Vector diagonal(size, 1);
  for (std::size_t i = 0; i < gram_.rows(); ++i) {
    if (const double entry = gram_.row(i)[i] + alpha; entry > 0) diagonal[i] = entry;
  }
  const auto multiply = [&](const Vector& x, Vector& out) {
    if (gram_.rows() > 0) {
      kernels::symmetric_product(gram_.row(0), size, x.data(), out.data());
    } else {
      multiply_by_gram_of(features_, x, out);
    }
    add_scaled(alpha, x, out);
  };
  Matrix weights(moments_.rows(), size);
  for (std::size_t output = 0; output < weights.rows(); ++output) {
    const Vector side(moments_.row(output), moments_.row(output) + size);
    std::ranges::copy(conjugate_gradient(multiply, diagonal, side, tolerance), weights.row(output));
  }
  return weights;
}

}  // namespace modelkeep::reservoir
