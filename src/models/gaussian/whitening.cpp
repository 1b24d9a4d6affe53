#include "models/gaussian/whitening.h"

#include <algorithm>
#include <array>

#include "kernels/row_math.h"
#include "models/classical/blocks.h"

namespace modelkeep {

Whitening::Whitening(const StoredMatrix& means, std::span<const double> matrices)
    : components_(means.rows), middle_(middle_of(means)) {
  for (std::size_t first = 0; first < means.columns; first += band_width)
    bands_.push_back(pack_band(means, matrices.data(), first));
}

/// The band that starts at column `first`, without its last rows if they are all zero. The last band is
/// padded with columns of zeros.
kernels::PackedMatrix<double> Whitening::pack_band(const StoredMatrix& means, const double* matrices,
                                                   std::size_t first) const {
  const std::size_t features = means.columns;
  std::vector<double> bias(components_ * band_width);
  std::vector<double> band(features * bias.size());
  std::size_t depth = 1;
  for (std::size_t k = 0; k < components_; ++k) {
    for (std::size_t i = 0; i < features; ++i) {
      for (std::size_t j = 0; j < std::min(band_width, features - first); ++j) {
        const double weight = matrices[(((k * features) + i) * features) + first + j];
        band[(i * bias.size()) + (k * band_width) + j] = weight;
        bias[(k * band_width) + j] -= (means.row(k)[i] - middle_[i]) * weight;
        if (weight != 0) depth = std::max(depth, i + 1);
      }
    }
  }
  return kernels::PackedMatrix<double>::from_rows(band.data(), depth, bias.size(), bias.data());
}

void Whitening::exponents(const kernels::StridedRows<double>& rows, double* out) const {
  const std::size_t features = middle_.size();
  const Scratch<double> moved(rows.count * features);
  kernels::scale_rows(kernels::Scaling::subtract, rows.values, rows.count, features, middle_.data(), nullptr,
                      moved.data());
  const std::size_t size = rows.count * components_ * band_width;
  const Scratch<double> whitened(size);
  const Scratch<double> squares(size);
  std::fill_n(squares.data(), size, 0);
  for (const kernels::PackedMatrix<double>& band : bands_) {
    kernels::multiply({moved.data(), rows.count, features}, band, whitened.data(), band.columns());
    std::transform(squares.data(), squares.data() + size, whitened.data(), squares.data(),
                   [](double sum, double value) { return sum + (value * value); });
  }
  std::array<double, band_width> minus_halves{};
  minus_halves.fill(-0.5);
  kernels::dot_rows({squares.data(), rows.count * components_, band_width}, minus_halves.data(), band_width,
                    0, out, 1);
}

}  // namespace modelkeep
