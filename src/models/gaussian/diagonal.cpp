#include "models/gaussian/diagonal.h"

#include <algorithm>
#include <cmath>

#include "kernels/row_math.h"
#include "kernels/weighted_squares.h"
#include "models/classical/blocks.h"

namespace modelkeep {

DiagonalWhitening::DiagonalWhitening(const StoredMatrix& means, std::span<const double> scales)
    : means_(means), weights_(scales.size()), middle_(middle_of(means)) {
  std::vector<double> slopes(scales.size());
  std::vector<double> bias(means.rows);
  for (std::size_t i = 0; i < scales.size(); ++i) {
    const double mean = means.values[i] - middle_[i % means.columns];
    weights_[i] = -scales[i] * scales[i] / 2;
    slopes[i] = -2 * weights_[i] * mean;
    bias[i / means.columns] += weights_[i] * mean * mean;
  }
  // The terms that cancel are about as large as the bias, so this leaves errors of about 10^-12.
  constexpr double largest_bias = 1e4;
  if (!std::ranges::all_of(bias, [](double value) { return std::abs(value) <= largest_bias; })) return;
  using Packed = kernels::PackedMatrix<double>;
  of_rows_ = Packed::from_transposed(slopes.data(), means.rows, means.columns, bias.data());
  of_squares_ = Packed::from_transposed(weights_.data(), means.rows, means.columns);
}

void DiagonalWhitening::exponents(const kernels::StridedRows<double>& rows, double* out) const {
  if (of_rows_.columns() == 0)
    return kernels::weighted_squares(rows, means_.values, weights_.data(), means_.rows, out);
  const Scratch<double> moved(rows.count * means_.columns);
  kernels::scale_rows(kernels::Scaling::subtract, rows.values, rows.count, means_.columns, middle_.data(),
                      nullptr, moved.data());
  kernels::multiply({moved.data(), rows.count, means_.columns}, of_rows_, out, means_.rows);
  for (double& value : std::span(moved.data(), rows.count * means_.columns)) value *= value;
  kernels::multiply({moved.data(), rows.count, means_.columns}, of_squares_, out, means_.rows,
                    {.accumulate = true});
}

}  // namespace modelkeep
