#include "models/reservoir/online.h"

#include <algorithm>
#include <cmath>

#include "core/work_scope.h"
#include "kernels/vectors.h"
#include "modelkeep/error.h"
#include "models/reservoir/choices.h"
#include "models/reservoir/factorize.h"

namespace modelkeep::reservoir {
namespace {

[[noreturn]] void refuse_overflow_of_p() {
  throw InvalidInput(
      "this RLS update would make P infinite, as happens when lambda < 1 and the inputs stop varying; "
      "use directional forgetting, or start a new P with set_readout");
}

}  // namespace

OnlineLearner::OnlineLearner(const Record& readout, const Matrix& weights, bool resume)
    : next_weights_(weights.rows(), weights.columns()) {
  if (readout.at("type").text() == "lms") {
    lms_rate_ = readout.at("learning_rate").number();
    return;
  }
  rls_ = {.lambda = readout.at("lambda").number(),
          .delta = readout.at("delta").number(),
          .solver = chosen(readout, "solver", rls_solvers),
          .forgetting_method = chosen(readout, "forgetting_method", forgetting_methods)};
  gain_.resize(weights.columns());
  if (resume) {
    p_ = Matrix::copy_of(view_of(readout.at("P").tensor()));
    return;
  }
  if (!std::isfinite(1 / rls_.delta))
    throw InvalidInput("it is so small that P would start infinite", {.field = "readout.delta"});
  p_ = Matrix::square(weights.columns(), "RLS");
  p_.add_to_diagonal(1 / rls_.delta);
}

void OnlineLearner::learn(Matrix& weights, const double* features, std::span<const double> target) {
  if (!all_finite(target)) throw InvalidInput("cannot learn from a target that is not finite");
  if (!all_finite({features, weights.columns()})) {
    throw InvalidInput(
        "cannot learn from a state that is not finite, as after a missing input; reset clears it");
  }
  if (lms_rate_) {
    propose_weights(weights, features, target, *lms_rate_, features);
  } else {
    learn_rls(weights, features, target);
  }
  std::swap(weights, next_weights_);
}

void OnlineLearner::propose_weights(const Matrix& weights, const double* features,
                                    std::span<const double> target, double rate, const double* direction) {
  const std::size_t size = weights.columns();
  std::ranges::copy(weights.values(), next_weights_.values().begin());
  add_error_gradient(weights, {features, 1, size, size}, {target.data(), 1, target.size(), target.size()},
                     rate, {direction, 1, size, size}, next_weights_);
  if (!all_finite(next_weights_.values())) {
    throw InvalidInput(lms_rate_ ? "this update would make the weights infinite; lower the learning_rate"
                                 : "this update would make the weights infinite");
  }
}

/// With z the features, the gain is g = P z. The weights move along g, and P becomes keep × P + scale × g gᵀ.
void OnlineLearner::learn_rls(const Matrix& weights, const double* features, std::span<const double> target) {
  const std::size_t size = gain_.size();
  const double lambda = rls_.lambda;
  const double largest_entry = kernels::symmetric_product(p_.row(0), size, features, gain_.data());
  const double spread = kernels::dot(features, gain_.data(), size);
  if (!std::isfinite(spread)) refuse_overflow_of_p();
  const double denominator = lambda + spread;
  propose_weights(weights, features, target, 1 / denominator, gain_.data());

  double keep = 1 / lambda;
  double scale = -1 / (lambda * denominator);
  if (rls_.forgetting_method == Esn::Forgetting::directional && lambda < 1) {
    if (spread <= 0) return;
    const double length = std::sqrt(spread);
    for (double& value : gain_) value /= length;
    keep = 1;
    scale = ((1 - lambda) - spread) / denominator;
  }
  // P is too large to copy at every step, so it is updated in place and cannot be restored afterwards. This
  // bound shows beforehand that no entry will overflow.
  const double largest_gain =
      std::abs(std::ranges::max(gain_, {}, [](double value) { return std::abs(value); }));
  if (!std::isfinite(2 * ((keep * largest_entry) + (std::abs(scale) * largest_gain * largest_gain))))
    refuse_overflow_of_p();
  kernels::symmetric_update(p_.row(0), size, keep, scale, gain_.data());
}

bool OnlineLearner::learns_by_blocks() const {
  return !lms_rate_ && rls_.solver == Esn::RlsSolver::rank_k_update && rls_.lambda == 1;
}

/// The update solves a system with an equation for each row, so a long batch is taken in parts to keep the
/// cost linear in its length. Without forgetting, that gives the same result.
void OnlineLearner::learn_block(Matrix& weights, const MatrixView& features, const MatrixView& targets) {
  constexpr std::size_t part_rows = 128;
  const std::size_t size = gain_.size();
  for (std::size_t first = 0; first < features.rows; first += part_rows) {
    check_cancelled();
    const MatrixView z = rows_of(features, first, std::min(part_rows, features.rows - first));
    const Matrix z_transposed = Matrix::transpose_of(z);
    Matrix symmetric = p_;
    symmetric.mirror();
    Matrix v(size, z.rows);
    kernels::add_transposed_product(symmetric.view(), z_transposed.view(), v.row(0), v.columns());
    Matrix spread(z.rows, z.rows);
    kernels::add_transposed_product(z_transposed.view(), v.view(), spread.row(0), spread.columns());

    const Matrix v_transposed = Matrix::transpose_of(v.view());
    solve_symmetric(spread, 1, v);
    Matrix gains = Matrix::transpose_of(v.view());
    add_error_gradient(Matrix(weights), z, rows_of(targets, first, z.rows), 1, gains.view(), weights);
    for (double& value : gains.values()) value = -value;
    kernels::add_transposed_product(v_transposed.view(), gains.view(), p_.row(0), size);
    if (!all_finite(spread.values()) || !all_finite(p_.values())) refuse_overflow_of_p();
  }
}

void OnlineLearner::store(Record& readout) const {
  if (!lms_rate_) readout.set("P", tensor_of(p_));
}

void add_error_gradient(const Matrix& weights, const MatrixView& features, const MatrixView& targets,
                        double scale, const MatrixView& directions, Matrix& sums) {
  for (std::size_t row = 0; row < features.rows; ++row) {
    for (std::size_t output = 0; output < weights.rows(); ++output) {
      const double error = row_of(targets, row)[output] -
                           kernels::dot(weights.row(output), row_of(features, row).data(), features.columns);
      kernels::add_scaled(scale * error, row_of(directions, row).data(), sums.row(output), features.columns);
    }
  }
}

}  // namespace modelkeep::reservoir
