#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <span>

#include "core/function_ref.h"
#include "kernels/dense.h"
#include "modelkeep/tensor.h"

// A batch is worked on in blocks of rows. That bounds scratch memory, widens f32 input without a copy of
// the whole, and checks each value while it is in the cache anyway.
namespace modelkeep {

/// Consecutive rows of a batch, as dense doubles that passed the check.
struct RowBlock : kernels::StridedRows<double> {
  std::size_t first = 0;  ///< The first row's number in the batch.
  bool has_missing = false;

  [[nodiscard]] std::span<const double> row(std::size_t index) const {
    return {values + index * stride, stride};
  }

  /// Throws InvalidCell, blaming the row's largest value.
  [[noreturn]] void refuse_overflow(std::size_t index) const;
  /// Refuses the first row whose `width` results are not all finite.
  void require_finite(const double* results, std::size_t width) const;
};

struct AcceptedValues {
  bool missing = false;
  /// Magnitudes from here on are refused. Empty accepts infinity too.
  std::optional<double> bound = std::numeric_limits<double>::infinity();
};

/// What a row costs, from which blocks and threads are sized. It changes no answer.
struct BlockPlan {
  std::size_t work = 0;     ///< Roughly, multiplications.
  std::size_t scratch = 0;  ///< In doubles.
  std::size_t max_rows = 96;
  AcceptedValues accepted = {};
};

/// `rows` is an f64 or f32 matrix. `body` is called from several threads.
void for_each_block(const TensorView& rows, const BlockPlan& plan, FunctionRef<void(const RowBlock&)> body);

/// Writes a block's results, row by row.
using BlockFunction = FunctionRef<void(const RowBlock&, double*)>;

/// The results of every row: f64 [n, width], or [n] if there is no width.
[[nodiscard]] Tensor map_rows(const TensorView& rows, const BlockPlan& plan, std::optional<std::size_t> width,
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
