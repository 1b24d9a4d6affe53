#include "kernels/weighted_squares.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/weighted_squares.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

#include "kernels/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace {

/// The sums of `Height` rows for one centre. The rows share each load of the centre and its weights.
template <std::size_t Height>
HWY_INLINE void square_tile(const double* rows, std::size_t width, const double* center,
                            const double* weights, double* out, std::size_t out_stride) {
  const hn::ScalableTag<double> d;
  hn::Vec<decltype(d)> sums[Height];
#pragma GCC unroll 4
  for (std::size_t i = 0; i < Height; ++i) sums[i] = hn::Zero(d);
  const auto add = [&](std::size_t j, auto load, std::size_t skipped) HWY_ATTR {
    const auto coordinates = load(center + j);
    const auto factors = hn::IfThenZeroElse(hn::FirstN(d, skipped), load(weights + j));
#pragma GCC unroll 4
    for (std::size_t i = 0; i < Height; ++i) {
      const auto difference = hn::Sub(load(rows + (i * width) + j), coordinates);
      sums[i] = hn::MulAdd(hn::Mul(difference, difference), factors, sums[i]);
    }
  };
  const std::size_t lanes = hn::Lanes(d);
  const auto load_whole = [&](const double* from) HWY_ATTR { return hn::LoadU(d, from); };
  for (std::size_t j = 0; j + lanes <= width; j += lanes) add(j, load_whole, 0);
  if (width < lanes) {
    add(0, [&](const double* from) HWY_ATTR { return load_first(d, from, width); }, 0);
  } else if (width % lanes != 0) {
    // Loading part of a vector is slow on most CPUs, so the last one overlaps the one before it.
    add(width - lanes, load_whole, lanes - (width % lanes));
  }
#pragma GCC unroll 4
  for (std::size_t i = 0; i < Height; ++i) out[i * out_stride] = hn::GetLane(hn::SumOfLanes(d, sums[i]));
}

}  // namespace

void square_sums(const StridedRows<double>& rows, const double* centers, const double* weights,
                 std::size_t count, double* out) {
  constexpr std::size_t height = 4;
  const std::size_t width = rows.stride;
  for (std::size_t k = 0; k < count; ++k, centers += width, weights += width) {
    std::size_t i = 0;
    for (; i + height <= rows.count; i += height)
      square_tile<height>(rows.values + (i * width), width, centers, weights, out + (i * count) + k, count);
    for (; i < rows.count; ++i)
      square_tile<1>(rows.values + (i * width), width, centers, weights, out + (i * count) + k, count);
  }
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {

HWY_EXPORT(square_sums);

void weighted_squares(const StridedRows<double>& rows, const double* centers, const double* weights,
                      std::size_t count, double* out) {
  HWY_DYNAMIC_DISPATCH(square_sums)(rows, centers, weights, count, out);
}

}  // namespace modelkeep::kernels
#endif
