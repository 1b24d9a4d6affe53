#include "api/statistics.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "core/dtype.h"
#include "core/numbers.h"
#include "core/parallel.h"
#include "core/sizes.h"

namespace modelkeep {
namespace {

constexpr std::size_t part_size = std::size_t{1} << 18U;

/// Cuts the tensor into parts of a fixed size, each with its own Statistics that starts as `empty`. Calls
/// `add(part, value)` for each finite value, from several threads, and returns the parts in order.
template <class Add>
std::vector<Statistics> fold_finite(const TensorView& tensor, const Statistics& empty, const Add& add) {
  std::vector<Statistics> parts(ceil_div(tensor.size(), part_size));
  parallel_for(tensor.size(), part_size, [&](std::size_t begin, std::size_t end) {
    Statistics part = empty;
    std::array<double, 512> block{};
    for (std::size_t start = begin; start < end; start += block.size()) {
      const std::span values(block.data(), std::min(block.size(), end - start));
      copy_as_doubles(tensor, start, values);
      for (const double value : values) {
        if (std::isfinite(value)) add(part, value);
      }
    }
    parts[begin / part_size] = part;
  });
  return parts;
}

}  // namespace

Statistics statistics_of(FunctionRef<void(PieceVisitor)> for_each_piece) {
  Statistics all{.lowest = infinity, .highest = -infinity};
  const auto widen = [](Statistics& part, double value) {
    ++part.finite;
    part.lowest = std::min(part.lowest, value);
    part.highest = std::max(part.highest, value);
  };
  std::size_t values = 0;
  for_each_piece([&](const TensorView& piece) {
    values += piece.size();
    for (const Statistics& part : fold_finite(piece, {.lowest = infinity, .highest = -infinity}, widen)) {
      all.finite += part.finite;
      all.lowest = std::min(all.lowest, part.lowest);
      all.highest = std::max(all.highest, part.highest);
    }
  });
  all.non_finite = values - all.finite;
  if (all.finite == 0) return all;

  // The sum of huge values would overflow, and the width of a bin of tiny ones would round to zero. So the
  // second pass scales every value to below 2 in size, by a power of two, which loses no digits.
  const int exponent = std::ilogb(std::max({-all.lowest, all.highest, std::numeric_limits<double>::min()}));
  const double scale = std::ldexp(1.0, -exponent);
  const double start = all.lowest * scale;
  const double width = (all.highest * scale) - start;
  const double bins_per_unit = width > 0 ? static_cast<double>(all.histogram.size()) / width : 0;
  const auto count = [&](Statistics& part, double value) {
    part.mean += value * scale;
    // A file that changes between the passes could give a value outside the range.
    const double bin =
        std::min(static_cast<double>(part.histogram.size() - 1), ((value * scale) - start) * bins_per_unit);
    ++part.histogram[static_cast<std::uint32_t>(std::max(0.0, bin))];
  };
  for_each_piece([&](const TensorView& piece) {
    for (const Statistics& part : fold_finite(piece, {}, count)) {
      all.mean += part.mean;
      for (std::size_t bin = 0; bin < all.histogram.size(); ++bin) all.histogram[bin] += part.histogram[bin];
    }
  });
  all.mean = std::clamp(all.mean / static_cast<double>(all.finite) / scale, all.lowest, all.highest);
  return all;
}

}  // namespace modelkeep
