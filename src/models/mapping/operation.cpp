#include "models/mapping/operation.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/dtype.h"
#include "core/text.h"
#include "models/cell_types.h"

namespace modelkeep::mapping {
namespace {

bool has_no_fractions(DType dtype) { return is_integer(dtype) || dtype == DType::boolean; }

DType common_dtype(DType left, DType right) {
  return left == right ? left : CellTypes({{left}, {right}}, Container::plain).joined();
}

/// Drops the fractions. NumPy wraps an integer that overflows round to the other end of its range, without a
/// warning. That is never the answer that anyone wanted, so such a cell is refused.
void make_integers(std::span<double> cells, DType dtype, Operation::Refuse refuse) {
  const bool is_signed =
      dtype == DType::i8 || dtype == DType::i16 || dtype == DType::i32 || dtype == DType::i64;
  const double end = std::ldexp(1, static_cast<int>(dtype_bits(dtype)) - (is_signed ? 1 : 0));
  kernels::evaluate_each(kernels::Elementary::trunc, cells);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    // Adding 0 takes the sign from a zero.
    cells[i] += 0;
    if (cells[i] < end && cells[i] >= (is_signed ? -end : 0)) continue;
    refuse(i, fmt::format("a function of this cell gives {}, which {} integers cannot hold", cells[i],
                          dtype_name(dtype)));
  }
}

void convert(std::span<double> cells, DType dtype, Operation::Refuse refuse) {
  if (is_integer(dtype)) return make_integers(cells, dtype, refuse);
  if (dtype != DType::boolean) return round_all(cells, dtype);
  for (double& cell : cells) cell = cell != 0 ? 1 : 0;
}

}  // namespace

Operation::Operation(Fields& fields, std::size_t width, bool approximates)
    : function_(&read_function(fields)), approximates_(approximates) {
  if (function_->takes_operand) read_operand(fields, width);
  if (!fields.has("dtype")) return;
  constexpr std::array dtypes = {DType::boolean, DType::i8,  DType::u8,  DType::i16, DType::i32,
                                 DType::i64,     DType::f16, DType::f32, DType::f64};
  cast_ = dtypes.at(fields.choice(
      "dtype", {"bool", "int8", "uint8", "int16", "int32", "int64", "float16", "float32", "float64"}));
}

void Operation::read_operand(Fields& fields, std::size_t width) {
  const Value& value = fields.at("operand");
  if (value.type() == ValueType::tensor) {
    const Tensor& tensor = value.tensor();
    operand_dtype_ = tensor.dtype();
    const bool fits = tensor.rank() == 0 || (tensor.rank() == 1 && tensor.size() == width);
    if (!fits ||
        !(is_narrow_float(operand_dtype_) || operand_dtype_ == DType::f64 || operand_dtype_ == DType::i64))
      fields.refuse("operand", fmt::format("a number, or floats or i64 of shape [] or [{}]", width));
    operand_ = tensor.rank() == 0 ? Operand::numpy_number : Operand::array;
    operands_ = tensor.to_doubles();
  } else {
    operand_ = value.type() == ValueType::number ? Operand::real_number : Operand::whole_number;
    operands_ = {fields.number("operand")};
  }
  if (std::ranges::any_of(operands_, [](double operand) { return std::isnan(operand); }))
    fields.refuse("operand", "no NaN");
}

DType Operation::working_dtype(const CellFacts& facts) const {
  if (!facts.dtype) return DType::f64;
  Operand operand = operand_;
  // pandas turns one of NumPy's numbers into Python's before it uses it.
  if (operand == Operand::numpy_number && facts.in_data_frame)
    operand = operand_dtype_ == DType::i64 ? Operand::whole_number : Operand::real_number;
  const bool has_own_dtype = operand == Operand::numpy_number || operand == Operand::array;
  const DType dtype = has_own_dtype ? common_dtype(*facts.dtype, operand_dtype_) : *facts.dtype;
  if (!has_no_fractions(dtype)) return dtype;
  const bool is_real = function_->result == Result::real;
  // A function of an integer alone works in the narrowest float that holds it.
  if (operand == Operand::none) return is_real ? common_dtype(dtype, DType::f16) : dtype;
  if (is_real || operand == Operand::real_number) return DType::f64;
  return dtype == DType::boolean ? DType::i64 : dtype;
}

CellFacts Operation::after(CellFacts facts) const {
  if (!facts.dtype) return facts;
  const bool keeps_dtype = function_->result == Result::in_place || is_test();
  facts.dtype = cast_.value_or(keeps_dtype ? *facts.dtype : working_dtype(facts));
  return facts;
}

void Operation::apply(std::span<double> cells, const CellFacts& facts, Refuse refuse) const {
  for (std::size_t i = 0; needs_positive() && i < cells.size(); ++i) {
    if (cells[i] <= 0) refuse(i, expected_found("a number above 0", fmt::format("{}", cells[i])));
  }
  const DType given = facts.dtype.value_or(DType::f64);
  const DType working = working_dtype(facts);
  const double operand = rounded(operands_[differs_by_column() ? facts.column : 0], working);
  // In any other dtype, a wrong last bit could round to a result that is far off.
  const bool approximates = approximates_ && (working == DType::f64 || working == DType::f32);
  function_->apply({cells, operand, given, working, approximates});
  if (!is_test()) convert(cells, function_->result == Result::in_place ? given : working, refuse);
  if (cast_) convert(cells, *cast_, refuse);
}

}  // namespace modelkeep::mapping
