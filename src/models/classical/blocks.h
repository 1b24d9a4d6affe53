#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <span>

#include "core/function_ref.h"
#include "kernels/dense.h"
#include "models/block.h"

// The loop over a batch that every classical (non-network) kind shares. A kind says what one row costs, in a
// BlockPlan, and supplies a function that handles a block of consecutive rows. This file cuts the batch into
// blocks, shares them among threads, converts f32 rows to f64 and refuses values that the kind cannot take.
//
// Working a block at a time keeps scratch memory small whatever the batch's size, and lets each value be
// converted and checked while it is in the cache anyway.
namespace modelkeep {

/// Consecutive rows of a batch, with no gaps between them. The plan's AcceptedValues allow all of them,
/// unless the plan `checks_late`.
struct RowBlock : kernels::StridedRows<double> {
  std::size_t first = 0;     ///< The first row's number in the batch.
  bool has_missing = false;  ///< Whether any value is NaN.
  /// The rows, if they are f32 and the plan `takes_float32`. Then `values` is null, and `row` may not be
  /// called.
  const float* floats = nullptr;
  /// The rows, if they are sparse and the plan `takes_sparse`. Then `values` is null, and `at` and `row` may
  /// not be called.
  const SparseBlock* sparse = nullptr;
  /// Whether the values may still hold NaN or infinity, because the plan `checks_late`.
  bool is_unchecked = false;

  [[nodiscard]] double at(std::size_t index, std::size_t column) const {
    return floats != nullptr ? floats[index * stride + column] : values[index * stride + column];
  }
  [[nodiscard]] std::span<const double> row(std::size_t index) const {
    return {values + index * stride, stride};
  }
  /// The rows that `floats` points to.
  [[nodiscard]] kernels::StridedRows<float> float_rows() const {
    return {.values = floats, .count = count, .stride = stride, .upcoming = upcoming};
  }

  /// Throws InvalidCell for the first NaN or infinity, if the block `is_unchecked`.
  void check_now() const;
  /// Calls `body` with `length` of the rows from row `begin` on. They have been checked, and are not f32.
  void with_doubles(std::size_t begin, std::size_t length, FunctionRef<void(const RowBlock&)> body) const;

  /// Reports that the model's arithmetic overflowed on row `index` of this block. The InvalidCell that it
  /// throws points at the row's largest value, which is the likeliest cause.
  [[noreturn]] void refuse_overflow(std::size_t index) const;
  /// If any result is not finite, calls `check_now`, and then `refuse_overflow` for the first such row.
  /// `results` holds `width` values for each row.
  void require_finite(const double* results, std::size_t width) const;
};

/// The input values that a kind can take. Any other is refused with an InvalidCell.
struct AcceptedValues {
  bool missing = false;  ///< Whether NaN is accepted.
  /// Values of this magnitude or more are refused. With no bound, even infinity is accepted.
  std::optional<double> bound = std::numeric_limits<double>::infinity();
};

/// What one row costs a kind, from which the size of a block and the number of threads are chosen. The costs
/// are estimates and affect only speed.
struct BlockPlan {
  std::size_t work = 0;       ///< Roughly the number of multiplications for one row.
  std::size_t scratch = 0;    ///< Working memory for one row, in doubles.
  std::size_t max_rows = 96;  ///< The most rows in a block.
  AcceptedValues accepted = {};
  bool takes_float32 = false;  ///< Whether f32 rows are passed as they are, in RowBlock::floats.
  /// If not 0, every block but the last has a multiple of this many rows, however much memory they need.
  std::size_t tile = 0;
  /// Whether sparse rows are passed as they are, in RowBlock::sparse. Otherwise each block is made dense.
  bool takes_sparse = false;
  /// If not 0, a sparse row costs this for each of its entries, in place of `work`.
  std::size_t work_per_entry = 0;
  /// Whether dense blocks are passed unchecked, which saves a pass over them. It is for a kind that accepts
  /// only finite values, and whose results show any other, as a matrix product's do. When they show one, the
  /// kind must call RowBlock::check_now, or a function that does.
  bool checks_late = false;
};

/// Whether `rows` are sparse, and so wide and so empty that distances to them are best found from their
/// entries.
[[nodiscard]] bool are_mostly_zeros(const Block& rows);

/// Calls `body` for each block of `rows`. Calls may come from several threads
/// at once and in any order.
void for_each_block(const Block& rows, const BlockPlan& plan, FunctionRef<void(const RowBlock&)> body);

/// Computes the results of a block and writes them, row after row, to the second argument.
using BlockFunction = FunctionRef<void(const RowBlock&, double*)>;

/// Runs `function` on each block and gathers the results: f64 [rows, width], or [rows] if there is no width.
[[nodiscard]] Tensor map_rows(const Block& rows, const BlockPlan& plan, std::optional<std::size_t> width,
                              BlockFunction function);

/// Uninitialised working memory that starts on a cache line.
template <class T>
class Scratch {
 public:
  explicit Scratch(std::size_t count) {
    constexpr std::size_t line = 64;
    std::size_t bytes = count * sizeof(T) + line;
    memory_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
    void* start = memory_.get();
    data_ = static_cast<T*>(std::align(line, count * sizeof(T), start, bytes));
  }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] T& operator[](std::size_t index) const { return data_[index]; }

 private:
  std::unique_ptr<std::byte[]> memory_;
  T* data_;
};

}  // namespace modelkeep
