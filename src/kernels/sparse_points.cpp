#include "kernels/sparse_points.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>
#include <span>

#include "core/work_scope.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sparse_points.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

#include "kernels/distance_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {

/// Writes the sums for one of the rows and the points of a panel, going through the features of both in
/// order.
void panel_sums(const ListedRows& rows, std::size_t row, const SparsePoints::Panel& panel, Norm norm,
                std::size_t features, double* out) {
  constexpr std::size_t width = SparsePoints::Panel::width;
  constexpr std::size_t vectors = width / double_lanes;
  static constexpr std::array<double, width> zeros = {};
  with_norm(norm, features, [&](auto add) HWY_ATTR {
    const Doubles d;
    DoubleVector sums[vectors];
#pragma GCC unroll 8
    for (DoubleVector& sum : sums) sum = hn::Zero(d);
    const auto add_feature = [&](double value, const double* coordinates) HWY_ATTR {
#pragma GCC unroll 8
      for (std::size_t j = 0; j < vectors; ++j)
        sums[j] = add(sums[j], hn::Sub(hn::Set(d, value), hn::LoadU(d, coordinates + j * double_lanes)));
    };
    const std::uint32_t* const listed = panel.features.data();
    const double* const values = panel.values.data();
    const std::size_t count = panel.features.size();
    std::size_t next = 0;
    for (std::size_t i = rows.starts[row] - rows.starts[0]; i < rows.starts[row + 1] - rows.starts[0]; ++i) {
      const std::uint32_t feature = rows.columns[i];
      for (; next < count && listed[next] < feature; ++next) add_feature(0, values + next * width);
      const bool is_shared = next < count && listed[next] == feature;
      add_feature(rows.values[i], is_shared ? values + next * width : zeros.data());
      next += std::size_t{is_shared};
    }
    for (; next < count; ++next) add_feature(0, values + next * width);
#pragma GCC unroll 8
    for (std::size_t j = 0; j < vectors; ++j) hn::StoreU(sums[j], d, out + j * double_lanes);
  });
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {

HWY_EXPORT(panel_sums);

SparsePoints::SparsePoints(const double* values, std::size_t count, std::size_t features)
    : count_(count), features_(features), squares_(count) {
  for (std::size_t first = 0; first < count; first += Panel::width) {
    check_cancelled();
    Panel& panel = panels_.emplace_back();
    const std::size_t points = std::min(Panel::width, count - first);
    for (std::size_t feature = 0; feature < features; ++feature) {
      const auto value_of = [&](std::size_t lane) { return values[(first + lane) * features + feature]; };
      std::size_t lane = 0;
      while (lane < points && value_of(lane) == 0) ++lane;
      if (lane == points) continue;
      panel.features.push_back(static_cast<std::uint32_t>(feature));
      for (lane = 0; lane < Panel::width; ++lane) panel.values.push_back(lane < points ? value_of(lane) : 0);
    }
    panel.values.shrink_to_fit();
  }
  index_by_feature();
}

void SparsePoints::index_by_feature() {
  const auto for_each_entry = [this](const auto& visit) {
    for (std::size_t number = 0; number < panels_.size(); ++number) {
      const Panel& panel = panels_[number];
      for (std::size_t i = 0; i < panel.values.size(); ++i) {
        if (panel.values[i] == 0) continue;
        visit(panel.features[i / Panel::width], number * Panel::width + i % Panel::width, panel.values[i]);
      }
    }
  };
  starts_.resize(features_ + 1);
  for_each_entry([this](std::size_t feature, std::size_t point, double value) {
    ++starts_[feature + 1];
    squares_[point] += value * value;
    largest_square_ = std::max(largest_square_, squares_[point]);
  });
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  owners_.resize(starts_.back());
  entries_.resize(starts_.back());
  std::vector<std::size_t> next = starts_;
  for_each_entry([&](std::size_t feature, std::size_t point, double value) {
    owners_[next[feature]] = point;
    entries_[next[feature]++] = value;
  });
}

void SparsePoints::distance_sums(const ListedRows& rows, Norm norm, double* out) const {
  std::array<double, Panel::width> sums = {};
  for (std::size_t first = 0; first < count_; first += Panel::width) {
    for (std::size_t row = 0; row < rows.count; ++row) {
      HWY_DYNAMIC_DISPATCH(panel_sums)(rows, row, panels_[first / Panel::width], norm, features_,
                                       sums.data());
      std::copy_n(sums.begin(), std::min(Panel::width, count_ - first), out + row * count_ + first);
    }
  }
}

double SparsePoints::estimate_sums(const ListedRows& rows, std::size_t row, double* out) const {
  const std::size_t begin = rows.starts[row] - rows.starts[0];
  const std::size_t end = rows.starts[row + 1] - rows.starts[0];
  const double square = std::inner_product(rows.values + begin, rows.values + end, rows.values + begin, 0.0);
  std::ranges::transform(squares_, out, [square](double of_point) { return of_point + square; });
  for (std::size_t i = begin; i < end; ++i) {
    const double factor = 2 * rows.values[i];
    const std::size_t last = starts_[rows.columns[i] + std::size_t{1}];
    for (std::size_t j = starts_[rows.columns[i]]; j < last; ++j) out[owners_[j]] -= factor * entries_[j];
  }
  // No partial sum of the estimate or of the exact sum is above twice `size`. For each feature the one rounds
  // at most three times, and the other once. The last term allows for squares that underflow.
  const double size = square + largest_square_;
  if (size > 0x1p1000) return std::numeric_limits<double>::infinity();
  return static_cast<double>(features_ + 4) * 0x1p-49 * size + 0x1p-960;
}

void SparsePoints::nearest(const ListedRows& rows, Norm norm, std::size_t k, double limit,
                           Neighbor* out) const {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::vector<double> estimates(count_);
  std::array<double, Panel::width> sums = {};
  for (std::size_t row = 0; row < rows.count; ++row) {
    NeighborHeap heap({out + row * k, k});
    // A point is ruled out if its estimate is above this, since then `k` others are surely nearer.
    double cutoff = infinity;
    if (const double error = norm.power == 2 ? estimate_sums(rows, row, estimates.data()) : infinity;
        error < infinity) {
      heap.reset(infinity);
      for (std::size_t point = 0; point < count_; ++point) heap.offer({estimates[point], point});
      cutoff = heap.limit() + 2 * error;
    }
    heap.reset(limit);
    for (std::size_t first = 0; first < count_; first += Panel::width) {
      const std::span of_panel(&estimates[first], std::min(Panel::width, count_ - first));
      if (std::ranges::all_of(of_panel, [cutoff](double estimate) { return estimate > cutoff; })) continue;
      HWY_DYNAMIC_DISPATCH(panel_sums)(rows, row, panels_[first / Panel::width], norm, features_,
                                       sums.data());
      for (std::size_t lane = 0; lane < of_panel.size(); ++lane) heap.offer({sums[lane], first + lane});
    }
    heap.finish();
  }
}

}  // namespace modelkeep::kernels
#endif
