#pragma once

// Moves between a Table's columns and the row-major matrices that models take and give.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/table.h"

namespace modelkeep {

[[nodiscard]] std::vector<std::string> headings_of(const Table& table);

/// Writes the rows from `begin` to `end` to `out`, row by row. A cell of text is appended to `texts`, and is
/// written as its position there. A missing cell is written as NaN.
void gather_rows(const Table& table, std::size_t begin, std::size_t end, double* out,
                 std::vector<std::string_view>& texts);

/// A vector with a copy of `count` elements of `source` that lie `stride` apart, starting at `first`.
[[nodiscard]] Tensor strided_copy(const TensorView& source, std::size_t first, std::size_t count,
                                  std::size_t stride);

/// A table of `count` rows, starting at `first`.
[[nodiscard]] Table slice_rows(const Table& table, std::size_t first, std::size_t count);

/// One or more tensors, of the same dtype and the same shape after the first axis, one below the other.
[[nodiscard]] Tensor stack_rows(std::span<const Tensor> parts);

}  // namespace modelkeep
