#include "models/sparse_input.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <utility>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/text.h"
#include "kernels/sparse_rows.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

[[noreturn]] void refuse_sparse(std::string_view part, std::string_view expected, std::string_view found) {
  throw InvalidInput(expected_found(expected, found), {.field = fmt::format("sparse matrix, {}", part)});
}

/// Calls `body` with a span of the positions in a vector of any of the dtypes that they may have.
template <class Body>
void with_positions(const TensorView& tensor, std::string_view part, const Body& body) {
  if (tensor.rank() == 1) {
    if (tensor.dtype() == DType::i32) return body(tensor.values<std::int32_t>());
    if (tensor.dtype() == DType::u32) return body(tensor.values<std::uint32_t>());
    if (tensor.dtype() == DType::i64) return body(tensor.values<std::int64_t>());
    if (tensor.dtype() == DType::u64) return body(tensor.values<std::uint64_t>());
  }
  refuse_sparse(part, "a vector of 32-bit or 64-bit integers", tensor_text(tensor));
}

bool columns_ascend(const SparseBlock& block) {
  // One quick pass counts the falls among all the columns. Each must be where a new row begins.
  const auto columns = block.columns();
  std::size_t falls = kernels::count_falls(columns.data(), columns.size());
  for (std::size_t row = 1; row < block.rows(); ++row) {
    const std::size_t start = block.start(row);
    if (start > 0 && start < block.start(row + 1)) falls -= columns[start] <= columns[start - 1] ? 1U : 0U;
  }
  return falls == 0;
}

SparseBlock with_sorted_rows(const SparseBlock& block, DType dtype) {
  SparseBuilder sorted(block.width(), block.rows(), block.values().size());
  for (std::size_t row = 0; row < block.rows(); ++row) {
    const SparseRow entries = block.row(row);
    for (std::size_t i = 0; i < entries.size(); ++i) sorted.add(entries.columns[i], entries.values[i]);
    sorted.end_unsorted_row(dtype);
  }
  return std::move(sorted).finish();
}

}  // namespace

SparseInput::SparseInput(const SparseRows& matrix) : matrix_(&matrix) {
  constexpr std::size_t widest = std::numeric_limits<std::int32_t>::max();
  if (matrix.width > widest)
    refuse_sparse("width", fmt::format("at most {} columns", widest), std::to_string(matrix.width));
  with_positions(matrix.columns, "columns", [](auto /*positions*/) {});
  const std::size_t stored = matrix.columns.size();
  if (matrix.values.shape() != Shape{stored} || !is_real(matrix.values.dtype()))
    refuse_sparse("values", "a vector of " + counted(stored, "number"), tensor_text(matrix.values));
  with_positions(matrix.starts, "starts", [&](auto starts) {
    if (starts.empty()) refuse_sparse("starts", "one more than there are rows", "none");
    starts_.reserve(starts.size());
    std::size_t last = 0;
    for (const auto start : starts) {
      if (std::cmp_less(start, last) || std::cmp_greater(start, stored)) {
        refuse_sparse(fmt::format("starts[{}]", starts_.size()),
                      fmt::format("a position from {} to {}", last, stored), std::to_string(start));
      }
      starts_.push_back(last = static_cast<std::size_t>(start));
    }
  });
}

/// Kinds index their weights with these columns. So they are always copied, and the copy is what is checked,
/// in case another thread changes the caller's array.
Tensor SparseInput::checked_columns(std::size_t first, std::size_t count) const {
  TensorBuffer<std::uint32_t> columns({count});
  with_positions(matrix_->columns, "columns", [&](auto all) {
    const auto given = all.subspan(first, count);
    std::ranges::transform(given, columns.data(), [](auto column) {
      // A negative or huge position ends up beyond the widest matrix.
      return static_cast<std::uint32_t>(std::min<std::make_unsigned_t<decltype(column)>>(
          static_cast<std::make_unsigned_t<decltype(column)>>(column),
          std::numeric_limits<std::uint32_t>::max()));
    });
    if (count == 0 || kernels::largest_column(columns.data(), count) < matrix_->width) return;
    const auto outside = [&](std::uint32_t column) { return column >= matrix_->width; };
    const auto at =
        static_cast<std::size_t>(std::ranges::find_if(columns.values(), outside) - columns.values().begin());
    refuse_sparse(fmt::format("columns[{}]", first + at), fmt::format("a column below {}", matrix_->width),
                  std::to_string(given[at]));
  });
  return std::move(columns).finish();
}

Tensor SparseInput::stored_values(std::size_t first, std::size_t count) const {
  const TensorView& given = matrix_->values;
  if (given.dtype() == DType::f64) {
    const double* const own = given.values<double>().data() + first;
    if (!kernels::has_zero(own, count)) return {DType::f64, {count}, own, nullptr};
  }
  TensorBuffer<double> values({count});
  copy_as_doubles(given, first, values.values());
  if (kernels::has_zero(values.data(), count))
    std::ranges::transform(values.values(), values.data(), as_stored_entry);
  return std::move(values).finish();
}

SparseBlock SparseInput::block(std::size_t begin, std::size_t end) const {
  const std::size_t first = starts_[begin];
  const std::size_t count = starts_[end] - first;
  const auto starts = std::span(starts_).subspan(begin, end - begin + 1);
  const SparseBlock given(matrix_->width, {starts.begin(), starts.end()}, checked_columns(first, count),
                          stored_values(first, count));
  return columns_ascend(given) ? given : with_sorted_rows(given, matrix_->values.dtype());
}

}  // namespace modelkeep
