#include "models/pipeline/side_by_side.h"

#include <algorithm>
#include <utility>

#include "core/buffer.h"

namespace modelkeep::pipeline {
namespace {

/// Calls `put(column, value)` for the cells of one row of a part, by ascending column, less those that are
/// absent.
template <class Put>
void for_each_entry(const JoinedPart& part, std::size_t width, std::size_t row, const Put& put) {
  const auto offer = [&](std::size_t column, double value) {
    if (value != 0 || (!part.drops_zeros && !is_absent_entry(value))) put(column, value);
  };
  if (const SparseBlock* sparse = part.block.sparse()) {
    const SparseRow entries = sparse->row(row);
    for (std::size_t i = 0; i < entries.size(); ++i) offer(entries.columns[i], entries.values[i]);
    return;
  }
  const double* const cells = part.block.dense()->values<double>().data() + (row * width);
  for (std::size_t column = 0; column < width; ++column) offer(column, cells[column]);
}

Tensor join_dense(std::span<const JoinedPart> parts, std::size_t rows, std::size_t width) {
  TensorBuffer<double> joined({rows, width});
  std::size_t first = 0;
  for (const JoinedPart& part : parts) {
    const std::size_t own = part.block.width();
    for (std::size_t row = 0; row < rows; ++row) {
      double* const out = joined.data() + (row * width) + first;
      if (part.block.sparse() != nullptr) {
        std::fill_n(out, own, 0.0);
        for_each_entry(part, own, row, [&](std::size_t column, double value) { out[column] = value; });
      } else {
        std::copy_n(part.block.dense()->values<double>().data() + (row * own), own, out);
        if (part.drops_zeros) std::replace(out, out + own, -0.0, 0.0);
      }
    }
    first += own;
  }
  return std::move(joined).finish();
}

SparseBlock join_sparse(std::span<const JoinedPart> parts, std::size_t rows, std::size_t width) {
  std::vector<std::size_t> widths;
  std::size_t entries = 0;
  for (const JoinedPart& part : parts) {
    widths.push_back(part.block.width());
    entries += part.block.sparse() != nullptr ? part.block.sparse()->values().size() : rows * widths.back();
  }
  SparseBuilder joined(width, rows, entries);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t part = 0, first = 0; part < parts.size(); first += widths[part++]) {
      for_each_entry(parts[part], widths[part], row,
                     [&](std::size_t column, double value) { joined.add(first + column, value); });
    }
    joined.end_row();
  }
  return std::move(joined).finish();
}

}  // namespace

Block side_by_side(std::span<const JoinedPart> parts, std::size_t rows, const BlockContext& context) {
  std::size_t width = 0;
  std::size_t dense_width = 0;
  for (const JoinedPart& part : parts) {
    width += part.block.width();
    dense_width += part.block.dense() != nullptr ? part.block.width() : 0;
  }
  const bool is_sparse = width > 4 * dense_width;
  context.note_dense_row(is_sparse ? dense_width + parts.size() : width);
  if (is_sparse) return join_sparse(parts, rows, width);
  return join_dense(parts, rows, width);
}

}  // namespace modelkeep::pipeline
