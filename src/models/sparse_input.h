#pragma once

#include <cstddef>
#include <vector>

#include "modelkeep/model.h"
#include "models/sparse_block.h"

namespace modelkeep {

/// Checks a caller's sparse matrix, and gives its rows a block at a time in the form that kinds rely on:
/// columns in order and without repeats, f64 values, and -0.0 for a stored zero. The matrix must outlive this
/// and its blocks.
class SparseInput {
 public:
  /// Throws InvalidInput if the arrays have the wrong dtypes or sizes, or the starts are out of order.
  explicit SparseInput(const SparseRows& matrix);

  [[nodiscard]] std::size_t rows() const { return starts_.size() - 1; }
  [[nodiscard]] std::size_t entries() const { return starts_.back() - starts_.front(); }
  /// The rows from `begin` to `end`. Throws InvalidInput for a column outside the matrix.
  [[nodiscard]] SparseBlock block(std::size_t begin, std::size_t end) const;

 private:
  [[nodiscard]] Tensor checked_columns(std::size_t first, std::size_t count) const;
  [[nodiscard]] Tensor stored_values(std::size_t first, std::size_t count) const;

  const SparseRows* matrix_;
  std::vector<std::size_t> starts_;
};

}  // namespace modelkeep
