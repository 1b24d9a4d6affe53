// For a row a and a point b, |a - b|² is |a|² + 2 (|b|² / 2 - a·b). The first term is the same for all the
// points, so the nearest has the least value in brackets, which one matrix product gives.

#include "models/cluster/nearest_screen.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

namespace modelkeep {

bool NearestScreen::suits(const PointIndex& index) {
  // Below this the exact search takes no longer than the screen's own passes.
  constexpr std::size_t least_values = 64;
  const StoredMatrix& points = index.points();
  return !index.wants_tree() && points.rows > 1 && points.rows <= kernels::max_minimum_columns &&
         points.size() >= least_values;
}

std::optional<NearestScreen::Prepared> NearestScreen::prepare() const {
  std::optional<CenteredPoints> points = CenteredPoints::of(index_->points());
  if (!points) return std::nullopt;
  constexpr float never_nearest = 0x1p120F;
  auto packed = points->pack(0, index_->points().rows, -1, never_nearest);
  return Prepared{std::move(*points), std::move(packed)};
}

void NearestScreen::screen_sparse(const SparseBlock& rows, std::size_t* out) const {
  const kernels::SparsePoints& points = index_->sparse_points();
  std::vector<double> estimates(index_->points().rows);
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    const double error = points.estimate_sums(rows.listed(), i, estimates.data());
    const auto least = std::ranges::min_element(estimates);
    const auto may_be_nearest = [limit = *least + 2 * error](double estimate) { return estimate <= limit; };
    const bool is_sure = std::isfinite(error) && std::ranges::count_if(estimates, may_be_nearest) == 1;
    out[i] = is_sure ? static_cast<std::size_t>(least - estimates.begin()) : Screening::undecided;
  }
}

void NearestScreen::operator()(const RowBlock& block, std::size_t* out) const {
  if (block.sparse != nullptr) return screen_sparse(*block.sparse, out);
  const std::optional<Prepared>& prepared = prepared_.get([this] { return prepare(); });
  if (!prepared) {
    std::fill_n(out, block.count, Screening::undecided);
    return;
  }

  const CenteredRows centered(block, prepared->points.center, /*with_squares=*/true);
  const std::size_t width = prepared->packed.columns();
  const Scratch<float> estimates(block.count * width);
  kernels::multiply(centered.rows(), prepared->packed, estimates.data(), width);
  // Two estimates may each be wrong by the bound, so the margin between them is twice that.
  const auto share = static_cast<float>(prepared->points.error_share());
  const auto of_points = static_cast<float>(2 * prepared->points.largest_square);
  const std::span margins(centered.squares(), block.count);
  for (float& margin : margins) margin = share * (margin + of_points);
  kernels::clear_minimums({estimates.data(), block.count, width}, margins.data(), out);
}

}  // namespace modelkeep
