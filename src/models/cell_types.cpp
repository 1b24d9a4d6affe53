// Works out the dtype that NumPy, pandas and scikit-learn would have given some columns. For example, a
// float32 column beside an int16 one makes a float32 array, but beside an int32 one it makes a float64 array.
// A scaler that follows its source library must then round in the first case and not in the second.

#include "models/cell_types.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "core/dtype.h"
#include "core/numbers.h"

namespace modelkeep {
namespace {

/// The bits in the narrowest float that holds every value of a dtype.
int float_bits_for(DType dtype) {
  switch (dtype) {
    case DType::boolean:
    case DType::i8:
    case DType::u8:
    case DType::f16: return 16;
    case DType::i16:
    case DType::u16:
    case DType::f32: return 32;
    default: return 64;
  }
}

/// The dtype that NumPy gives an array of both, with one simplification. An integer dtype matters later only
/// for the float that can hold it, so i16 stands for any that fits in f32, and i64 for the rest.
DType promoted(DType left, DType right) {
  if (left == right || right == DType::boolean) return left;
  if (left == DType::boolean) return right;
  const int bits = std::max(float_bits_for(left), float_bits_for(right));
  if (is_integer(left) && is_integer(right)) return bits == 64 ? DType::i64 : DType::i16;
  if (bits == 64) return DType::f64;
  return bits == 16 ? DType::f16 : DType::f32;
}

}  // namespace

CellTypes::CellTypes(const std::vector<ColumnDType>& each, Container container) : container_(container) {
  for (const ColumnDType type : each) append(type, 1);
}

CellTypes CellTypes::of_runs(std::span<const TypeRun> runs, Container container) {
  CellTypes types(DType::f64, container);
  for (const TypeRun& run : runs) types.append(run.type, run.count);
  return types;
}

void CellTypes::append(ColumnDType type, std::size_t count) {
  if (count == 0) return;
  if (each_.empty() || each_.back().type != type)
    each_.push_back({type, each_.empty() ? 0 : each_.back().end});
  each_.back().end += count;
}

ColumnDType CellTypes::at(std::size_t column) const {
  if (each_.empty()) return all_;
  return std::ranges::upper_bound(each_.begin(), each_.end() - 1, column, {}, &Stretch::end)->type;
}

std::vector<TypeRun> CellTypes::runs(std::size_t width) const {
  if (each_.empty()) return {{all_, width}};
  std::vector<TypeRun> runs;
  std::size_t begin = 0;
  for (const Stretch& stretch : each_) {
    const std::size_t end = &stretch == &each_.back() ? width : std::min(stretch.end, width);
    runs.push_back({stretch.type, end - std::exchange(begin, end)});
  }
  return runs;
}

DType CellTypes::joined() const {
  DType dtype = at(0).dtype;
  for (const auto& [column, end] : each_)
    dtype = promoted(dtype, column.storage == ColumnStorage::nullable ? DType::f64 : column.dtype);
  return dtype;
}

DType CellTypes::for_arithmetic() const {
  const DType dtype = joined();
  const bool has_numpy_dtype =
      container_ != Container::arrow && std::ranges::none_of(each_, [](const Stretch& of) {
        return of.type.storage == ColumnStorage::categorical;
      });
  return is_narrow_float(dtype) && has_numpy_dtype ? dtype : DType::f64;
}

CellTypes CellTypes::take(std::span<const std::size_t> columns) const {
  if (each_.size() <= 1) return *this;
  CellTypes taken(DType::f64, container_);
  for (const std::size_t column : columns) taken.append(at(column), 1);
  return taken;
}

double rounded_to_half(double value) {
  constexpr int fraction_bits = 10;
  constexpr int lowest_exponent = -14;
  constexpr double largest = 65504;
  if (value == 0 || !std::isfinite(value)) return value;
  const int last_bit = std::max(std::ilogb(value), lowest_exponent) - fraction_bits;
  const double result = std::ldexp(std::nearbyint(std::ldexp(value, -last_bit)), last_bit);
  return std::abs(result) > largest ? std::copysign(infinity, value) : result;
}

void round_all(std::span<double> values, DType dtype) {
  // Each dtype has a loop of its own, so that the compiler can vectorise that of f32.
  if (dtype == DType::f32) {
    for (double& value : values) value = static_cast<float>(value);
  } else if (dtype == DType::f16) {
    for (double& value : values) value = rounded_to_half(value);
  }
}

Precision read_precision(Fields& fields, Precision last) {
  static constexpr std::array<std::string_view, 3> names = {"float64", "rows", "rows_and_parameters"};
  return static_cast<Precision>(
      fields.choice("precision", std::span(names).first(static_cast<std::size_t>(last) + 1), 0));
}

}  // namespace modelkeep
