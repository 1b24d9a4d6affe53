#include "kernels/sparse_rows.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/sparse_rows.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

#include "kernels/distance_tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace {

/// Works out `Panels` panels of one row's product, from the panel that starts at the column `first`. An
/// entry's weights in a panel are one cache line.
template <std::size_t Panels, class T>
HWY_INLINE void multiply_panels(const std::uint32_t* columns, const double* values, std::size_t count,
                                const PackedMatrix<T>& weights, std::size_t first, T* out) {
  constexpr std::size_t panel_width = PackedMatrix<T>::panel_width;
  const hn::CappedTag<T, panel_width> d;
  constexpr std::size_t lanes = hn::MaxLanes(d);
  constexpr std::size_t vectors = Panels * panel_width / lanes;
  const std::size_t panel_size = weights.depth() * panel_width;
  const T* const panels = weights.panels() + first * weights.depth();
  hn::Vec<decltype(d)> sums[vectors];
  for (auto& sum : sums) sum = hn::Zero(d);
  for (std::size_t i = 0; i < count; ++i) {
    const auto value = hn::Set(d, static_cast<T>(values[i]));
    const T* const line = panels + std::size_t{columns[i]} * panel_width;
    _Pragma("GCC unroll 16") for (std::size_t j = 0; j < vectors; ++j) {
      const T* const from = line + j * lanes / panel_width * panel_size + j * lanes % panel_width;
      sums[j] = hn::MulAdd(value, hn::Load(d, from), sums[j]);
    }
  }
  HWY_ALIGN T results[Panels * panel_width];
  for (std::size_t j = 0; j < vectors; ++j) {
    if (weights.bias() != nullptr)
      sums[j] = hn::Add(sums[j], hn::LoadU(d, weights.bias() + first + j * lanes));
    hn::Store(sums[j], d, results + j * lanes);
  }
  std::copy_n(results, std::min(Panels * panel_width, weights.columns() - first), out + first);
}

template <class T>
void multiply_listed(const ListedRows& rows, const PackedMatrix<T>& weights, T* out) {
  constexpr std::size_t panel_width = PackedMatrix<T>::panel_width;
  // All the rows go through a few panels before the next few, so that common columns' weights stay in cache.
  for (std::size_t first = 0; first < weights.columns(); first += 3 * panel_width) {
    const std::size_t left = weights.columns() - first;
    for (std::size_t row = 0; row < rows.count; ++row) {
      const std::uint32_t* const columns = rows.columns + (rows.starts[row] - rows.starts[0]);
      const double* const values = rows.values + (rows.starts[row] - rows.starts[0]);
      const std::size_t count = rows.starts[row + 1] - rows.starts[row];
      T* const results = out + row * weights.columns();
      if (left > 2 * panel_width) {
        multiply_panels<3>(columns, values, count, weights, first, results);
      } else if (left > panel_width) {
        multiply_panels<2>(columns, values, count, weights, first, results);
      } else {
        multiply_panels<1>(columns, values, count, weights, first, results);
      }
    }
  }
}

}  // namespace

void dot_listed(const ListedRows& rows, const double* weights, double bias, double* out,
                std::size_t out_stride) {
  const Doubles d;
  // The dense kernel adds each column to one lane of its sum, and so does this one: the other lanes get zero.
  HWY_ALIGN double only_lane[double_lanes * double_lanes];
  for (std::size_t lane = 0; lane < double_lanes; ++lane) {
    const auto is_lane = hn::Eq(hn::Iota(d, 0), hn::Set(d, static_cast<double>(lane)));
    hn::Store(hn::VecFromMask(d, is_lane), d, only_lane + lane * double_lanes);
  }
  const std::uint32_t* const columns = rows.columns;
  const double* const values = rows.values;
  for (std::size_t row = 0, i = 0; row < rows.count; ++row) {
    DoubleVector sums = hn::Zero(d);
    for (const std::size_t end = rows.starts[row + 1] - rows.starts[0]; i < end; ++i) {
      const std::size_t column = columns[i];
      const DoubleVector value =
          hn::And(hn::Set(d, values[i]), hn::Load(d, only_lane + column % double_lanes * double_lanes));
      sums = hn::MulAdd(value, hn::Set(d, weights[column]), sums);
    }
    out[row * out_stride] = hn::GetLane(hn::SumOfLanes(d, sums)) + bias;
  }
}

void multiply_listed_f64(const ListedRows& rows, const PackedMatrix<double>& weights, double* out) {
  multiply_listed(rows, weights, out);
}

void multiply_listed_f32(const ListedRows& rows, const PackedMatrix<float>& weights, float* out) {
  multiply_listed(rows, weights, out);
}

std::size_t falls_among(const std::uint32_t* columns, std::size_t count) {
  const hn::ScalableTag<std::uint32_t> d;
  std::size_t rises = 0;
  std::size_t i = 1;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d))
    rises += hn::CountTrue(d, hn::Lt(hn::LoadU(d, columns + i - 1), hn::LoadU(d, columns + i)));
  for (; i < count; ++i) rises += columns[i - 1] < columns[i] ? 1U : 0U;
  return count == 0 ? 0 : count - 1 - rises;
}

std::uint32_t largest_among(const std::uint32_t* columns, std::size_t count) {
  const hn::ScalableTag<std::uint32_t> d;
  auto lanes = hn::Zero(d);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) lanes = hn::Max(lanes, hn::LoadU(d, columns + i));
  std::uint32_t largest = hn::GetLane(hn::MaxOfLanes(d, lanes));
  for (; i < count; ++i) largest = std::max(largest, columns[i]);
  return largest;
}

bool zero_among(const double* values, std::size_t count) {
  const hn::ScalableTag<double> d;
  auto found = hn::FirstN(d, 0);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d))
    found = hn::Or(found, hn::Eq(hn::LoadU(d, values + i), hn::Zero(d)));
  return !hn::AllFalse(d, found) || std::find(values + i, values + count, 0.0) != values + count;
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {

HWY_EXPORT(dot_listed);
HWY_EXPORT(multiply_listed_f64);
HWY_EXPORT(multiply_listed_f32);
HWY_EXPORT(falls_among);
HWY_EXPORT(largest_among);
HWY_EXPORT(zero_among);

void dot_rows(const ListedRows& rows, const double* weights, std::size_t /*depth*/, double bias, double* out,
              std::size_t out_stride) {
  HWY_DYNAMIC_DISPATCH(dot_listed)(rows, weights, bias, out, out_stride);
}

void multiply(const ListedRows& rows, const PackedMatrix<double>& weights, double* out) {
  HWY_DYNAMIC_DISPATCH(multiply_listed_f64)(rows, weights, out);
}

void multiply(const ListedRows& rows, const PackedMatrix<float>& weights, float* out) {
  HWY_DYNAMIC_DISPATCH(multiply_listed_f32)(rows, weights, out);
}

std::size_t count_falls(const std::uint32_t* columns, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(falls_among)(columns, count);
}

std::uint32_t largest_column(const std::uint32_t* columns, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(largest_among)(columns, count);
}

bool has_zero(const double* values, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(zero_among)(values, count);
}

}  // namespace modelkeep::kernels
#endif
