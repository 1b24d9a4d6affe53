#include "models/classical/blocks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/buffer.h"
#include "core/numbers.h"
#include "core/parallel.h"
#include "core/sizes.h"
#include "core/text.h"
#include "kernels/row_math.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

// A block's rows and working memory together take at most this many doubles (1 MiB).
constexpr std::size_t scratch_per_block = std::size_t{1} << 17;
// A thread is handed at least this much work, some tens of microseconds. Less would not repay waking it.
constexpr std::size_t work_per_chunk = std::size_t{1} << 20;
// A block takes at most this much work, some tenths of a second, because cancelling waits for it to end.
constexpr std::size_t work_per_block = std::size_t{1} << 32;
// Kernels work on a fixed number of rows at once, called a tile. Every tile size divides this number, so a
// block of a multiple of it leaves no partly filled tile.
constexpr std::size_t whole_tiles = 48;

/// Throws InvalidCell for the first value that is not accepted. Returns whether any value is NaN.
template <class T>
bool check_values(const T* values, const RowBlock& block, const AcceptedValues& accepted) {
  const SparseBlock* const sparse = block.sparse;
  const std::size_t count = sparse != nullptr ? sparse->values().size() : block.count * block.stride;
  const double bound = accepted.bound.value_or(infinity);
  // Two SIMD passes settle the usual cases. The loop below runs only to find the value to refuse.
  if (kernels::all_below(values, count, bound)) return false;
  if (accepted.missing && (!accepted.bound || kernels::none_reaches(values, count, bound))) return true;
  for (std::size_t i = 0; i < count; ++i) {
    const double value = values[i];
    if (std::isnan(value) ? accepted.missing : !accepted.bound || std::abs(value) < bound) continue;
    const std::string expected = std::isfinite(value) ? "a number that fits float32" : "a finite number";
    throw InvalidCell(
        expected_found(expected, std::isnan(value) ? "a missing value" : fmt::format("{}", value)),
        block.first + (sparse != nullptr ? sparse->row_of(i) : i / block.stride),
        sparse != nullptr ? sparse->columns()[i] : i % block.stride);
  }
  return false;
}

bool check_dense(const RowBlock& block, const AcceptedValues& accepted) {
  return block.floats != nullptr ? check_values(block.floats, block, accepted)
                                 : check_values(block.values, block, accepted);
}

std::size_t planned_rows(std::size_t count, std::size_t width, std::size_t work, const BlockPlan& plan) {
  std::size_t rows =
      std::min({plan.max_rows, scratch_per_block / (width + plan.scratch + 1), work_per_block / work});
  // A batch that is worth sharing gets at least two blocks for each thread, to even out their loads.
  if (count > 1 && count > work_per_chunk / work) {
    rows = std::min(rows, std::max<std::size_t>(ceil_div(count, 2 * thread_count()), 16));
  }
  if (plan.tile != 0) return std::max(rows - rows % plan.tile, plan.tile);
  for (const std::size_t tile : {whole_tiles, std::size_t{16}}) {
    if (rows >= tile) return rows - rows % tile;
  }
  // Very wide rows may exceed the scratch limit, but still go up to four at a time if the work limit allows.
  return std::max(rows, std::clamp<std::size_t>(work_per_block / work, 1, 4));
}

/// Cuts `count` rows into blocks, and hands runs of them to threads. A row holds `width` values in memory.
void share_blocks(std::size_t count, std::size_t width, std::size_t own_work, const BlockPlan& plan,
                  FunctionRef<void(std::size_t begin, std::size_t end, std::size_t step)> body) {
  // Reading and checking a row costs something too, even when the model itself is trivial.
  const std::size_t work = own_work + 8 * (width + 4);
  const std::size_t step = planned_rows(count, width, work, plan);
  parallel_for(count, step * ceil_div(work_per_chunk / step + 1, work),
               [&](std::size_t begin, std::size_t end) { body(begin, end, step); });
}

void for_each_dense_block(const TensorView& rows, const BlockPlan& plan,
                          FunctionRef<void(const RowBlock&)> body) {
  const std::size_t width = rows.shape()[1];
  const std::span bytes = rows.bytes();
  const std::size_t row_bytes = width * (rows.dtype() == DType::f32 ? sizeof(float) : sizeof(double));
  share_blocks(
      rows.shape()[0], width, plan.work, plan, [&](std::size_t begin, std::size_t end, std::size_t step) {
        std::optional<Scratch<double>> widened;
        if (rows.dtype() == DType::f32 && !plan.takes_float32)
          widened.emplace(std::min(step, end - begin) * width);
        for (std::size_t first = begin; first < end; first += step) {
          RowBlock block{{.count = std::min(step, end - first), .stride = width}, first};
          const std::span rest = bytes.subspan((first + block.count) * row_bytes);
          block.upcoming = rest.first(std::min(rest.size(), block.count * row_bytes));
          if (rows.dtype() != DType::f32) {
            block.values = rows.values<double>().data() + first * width;
          } else if (widened) {
            kernels::widen(rows.values<float>().data() + first * width, block.count * width, widened->data());
            block.values = widened->data();
          } else {
            block.floats = rows.values<float>().data() + first * width;
          }
          block.is_unchecked = plan.checks_late;
          block.has_missing = !plan.checks_late && check_dense(block, plan.accepted);
          body(block);
        }
      });
}

void for_each_sparse_block(const SparseBlock& rows, const BlockPlan& plan,
                           FunctionRef<void(const RowBlock&)> body) {
  const std::size_t width = rows.width();
  const std::size_t held = plan.takes_sparse ? 1 + rows.values().size() / (rows.rows() + 1) : width;
  const std::size_t work =
      plan.takes_sparse && plan.work_per_entry > 0 ? held * plan.work_per_entry : plan.work;
  share_blocks(rows.rows(), held, work, plan, [&](std::size_t begin, std::size_t end, std::size_t step) {
    std::vector<double> matrix(plan.takes_sparse ? 0 : std::min(step, end - begin) * width);
    for (std::size_t first = begin; first < end; first += step) {
      const SparseBlock part = rows.slice(first, std::min(first + step, end));
      RowBlock block{{.count = part.rows(), .stride = width}, first};
      block.sparse = &part;
      block.has_missing = check_values(part.values().data(), block, plan.accepted);
      if (!plan.takes_sparse) {
        part.scatter(matrix.data());
        block.values = matrix.data();
        block.sparse = nullptr;
      }
      body(block);
      if (!plan.takes_sparse) part.unscatter(matrix.data());
    }
  });
}

}  // namespace

void RowBlock::check_now() const {
  if (is_unchecked) check_dense(*this, {});
}

void RowBlock::with_doubles(std::size_t begin, std::size_t length,
                            FunctionRef<void(const RowBlock&)> body) const {
  RowBlock part{{.count = length, .stride = stride}, first + begin, has_missing};
  std::optional<SparseBlock> sliced;
  std::optional<Scratch<double>> widened;
  if (sparse != nullptr) {
    part.sparse = &sliced.emplace(sparse->slice(begin, begin + length));
  } else if (floats != nullptr) {
    part.values = widened.emplace(length * stride).data();
    kernels::widen(floats + begin * stride, length * stride, widened->data());
  } else {
    part.values = values + begin * stride;
  }
  if (is_unchecked) check_dense(part, {});
  body(part);
}

void RowBlock::refuse_overflow(std::size_t index) const {
  std::vector<double> widened;
  if (floats != nullptr) widened.assign(floats + index * stride, floats + (index + 1) * stride);
  const std::span<const double> cells = sparse != nullptr   ? sparse->row(index).values
                                        : floats != nullptr ? std::span<const double>(widened)
                                                            : row(index);
  const auto largest = std::ranges::max_element(cells, {}, [](double value) { return std::abs(value); });
  const auto place = static_cast<std::size_t>(largest - cells.begin());
  throw InvalidCell(fmt::format("the model's arithmetic overflows on this row, whose largest value is {}",
                                cells.empty() ? 0 : *largest),
                    first + index,
                    sparse == nullptr || cells.empty() ? place : sparse->row(index).columns[place]);
}

void RowBlock::require_finite(const double* results, std::size_t width) const {
  if (kernels::all_below(results, count * width, infinity)) return;
  check_now();
  const double* bad =
      std::find_if(results, results + count * width, [](double x) { return !std::isfinite(x); });
  refuse_overflow(static_cast<std::size_t>(bad - results) / width);
}

bool are_mostly_zeros(const Block& rows) {
  constexpr std::size_t least_width = 256;
  constexpr std::size_t cells_per_entry = 16;
  return rows.sparse() != nullptr && rows.width() >= least_width &&
         rows.sparse()->values().size() * cells_per_entry <= rows.rows() * rows.width();
}

void for_each_block(const Block& rows, const BlockPlan& plan, FunctionRef<void(const RowBlock&)> body) {
  if (rows.sparse() != nullptr) return for_each_sparse_block(*rows.sparse(), plan, body);
  for_each_dense_block(*rows.dense(), plan, body);
}

Tensor map_rows(const Block& rows, const BlockPlan& plan, std::optional<std::size_t> width,
                BlockFunction function) {
  const std::size_t count = rows.rows();
  TensorBuffer<double> out(width ? Shape{count, *width} : Shape{count});
  for_each_block(rows, plan, [&](const RowBlock& block) {
    function(block, out.data() + block.first * width.value_or(1));
  });
  return std::move(out).finish();
}

}  // namespace modelkeep
