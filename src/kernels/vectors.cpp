// The vector arithmetic of readouts that learn. Recursive least squares multiplies and updates a symmetric
// matrix at every time step, and is limited by how fast that matrix can be read, so only one triangle of it
// is used.

#include "kernels/vectors.h"

#include <algorithm>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/vectors.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

#include "kernels/vector_math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace {

using Tag = hn::ScalableTag<double>;
using Vector = hn::Vec<Tag>;

HWY_INLINE double sum_of(Vector values) { return hn::GetLane(hn::SumOfLanes(Tag(), values)); }

}  // namespace

double dot_f64(const double* x, const double* y, std::size_t count) {
  const Tag d;
  const std::size_t lanes = hn::Lanes(d);
  Vector even = hn::Zero(d);
  Vector odd = hn::Zero(d);
  std::size_t i = 0;
  for (; i + 2 * lanes <= count; i += 2 * lanes) {
    even = hn::MulAdd(hn::LoadU(d, x + i), hn::LoadU(d, y + i), even);
    odd = hn::MulAdd(hn::LoadU(d, x + i + lanes), hn::LoadU(d, y + i + lanes), odd);
  }
  for (; i < count; i += lanes) {
    const std::size_t left = std::min(lanes, count - i);
    even = hn::MulAdd(load_first(d, x + i, left), load_first(d, y + i, left), even);
  }
  return sum_of(hn::Add(even, odd));
}

/// y = keep * y + scale * x
void combine_f64(double scale, const double* x, double keep, double* y, std::size_t count) {
  const Tag d;
  const Vector scales = hn::Set(d, scale);
  const Vector keeps = hn::Set(d, keep);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    hn::StoreU(hn::MulAdd(scales, hn::LoadU(d, x + i), hn::Mul(keeps, hn::LoadU(d, y + i))), d, y + i);
  }
  for (; i < count; ++i) y[i] = (scale * x[i]) + (keep * y[i]);
}

void blend_f64(const double* shares, const double* x, double* y, std::size_t count) {
  const Tag d;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
    const Vector share = hn::LoadU(d, shares + i);
    const Vector kept = hn::Mul(hn::Sub(hn::Set(d, 1), share), hn::LoadU(d, x + i));
    hn::StoreU(hn::MulAdd(share, hn::LoadU(d, y + i), kept), d, y + i);
  }
  for (; i < count; ++i) y[i] = (shares[i] * y[i]) + ((1 - shares[i]) * x[i]);
}

/// Each entry of the triangle is read once, and adds to the outputs of both its row and its column. Every row
/// starts its vectors at a multiple of the lane count. A load of `out` then covers exactly what the previous
/// row stored, so the CPU can forward it without waiting for the cache.
double symmetric_product_f64(const double* upper, std::size_t size, const double* x, double* out) {
  const Tag d;
  const std::size_t lanes = hn::Lanes(d);
  const std::size_t whole = size / lanes * lanes;
  std::fill_n(out, size, 0.0);
  Vector magnitudes = hn::Zero(d);
  double magnitude = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const double* const row = upper + (i * size);
    double sum = row[i] * x[i];
    magnitude += std::abs(row[i]);
    const auto add_singly = [&](std::size_t begin, std::size_t end) {
      for (std::size_t j = begin; j < end; ++j) {
        sum += row[j] * x[j];
        out[j] += row[j] * x[i];
        magnitude += std::abs(row[j]);
      }
    };
    const std::size_t first = std::min(((i / lanes) + 1) * lanes, size);
    add_singly(i + 1, first);
    const Vector own = hn::Set(d, x[i]);
    Vector sums = hn::Zero(d);
    for (std::size_t j = first; j < whole; j += lanes) {
      const Vector entries = hn::LoadU(d, row + j);
      sums = hn::MulAdd(entries, hn::LoadU(d, x + j), sums);
      hn::StoreU(hn::MulAdd(entries, own, hn::LoadU(d, out + j)), d, out + j);
      magnitudes = hn::Add(magnitudes, hn::Abs(entries));
    }
    add_singly(std::max(first, whole), size);
    out[i] += sum + sum_of(sums);
  }
  return magnitude + sum_of(magnitudes);
}

/// Starts from the last row, which the product that comes before an update has just left in the cache.
void symmetric_update_f64(double* upper, std::size_t size, double keep, double scale, const double* x) {
  for (std::size_t i = size; i-- > 0;)
    combine_f64(scale * x[i], x + i, keep, upper + (i * size) + i, size - i);
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {

HWY_EXPORT(dot_f64);
HWY_EXPORT(combine_f64);
HWY_EXPORT(blend_f64);
HWY_EXPORT(symmetric_product_f64);
HWY_EXPORT(symmetric_update_f64);

double dot(const double* x, const double* y, std::size_t count) {
  return HWY_DYNAMIC_DISPATCH(dot_f64)(x, y, count);
}

void add_scaled(double scale, const double* x, double* y, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(combine_f64)(scale, x, 1, y, count);
}

void blend(const double* shares, const double* x, double* y, std::size_t count) {
  HWY_DYNAMIC_DISPATCH(blend_f64)(shares, x, y, count);
}

double symmetric_product(const double* upper, std::size_t size, const double* x, double* out) {
  return HWY_DYNAMIC_DISPATCH(symmetric_product_f64)(upper, size, x, out);
}

void symmetric_update(double* upper, std::size_t size, double keep, double scale, const double* x) {
  HWY_DYNAMIC_DISPATCH(symmetric_update_f64)(upper, size, keep, scale, x);
}

}  // namespace modelkeep::kernels
#endif
