#pragma once

// Rows in which most cells are zero, kept as lists of the other cells.
//
// This is only a layout. A SparseBlock stands for exactly the dense matrix that has +0.0 in every cell which
// it leaves out, and a kind must give the same answers for both, up to the order of a sum. Whether the source
// library would have seen a sparse matrix is another matter, which CellTypes::is_sparse tells. If it would, a
// zero that its matrix stores is -0.0, in either layout.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kernels/sparse_rows.h"
#include "modelkeep/tensor.h"

namespace modelkeep {

/// Whether a cell is +0.0, and so may be left out.
[[nodiscard]] inline bool is_absent_entry(double value) { return value == 0 && !std::signbit(value); }
/// A value that the source's sparse matrix stores, even if it is zero.
[[nodiscard]] inline double as_stored_entry(double value) { return value == 0 ? -0.0 : value; }

/// The entries of one row. The columns ascend, and none is repeated.
struct SparseRow {
  std::span<const std::uint32_t> columns;
  std::span<const double> values;

  [[nodiscard]] std::size_t size() const { return values.size(); }
};

/// Immutable and cheap to copy. Make one with a SparseBuilder.
class SparseBlock {
 public:
  /// `starts` says where each row begins, and then where the last one ends. Only their differences count: the
  /// first row begins with the first of `columns`, which are u32, and of `values`, which are f64.
  SparseBlock(std::size_t width, std::vector<std::size_t> starts, Tensor columns, Tensor values);

  [[nodiscard]] std::size_t rows() const { return starts_.size() - 1; }
  [[nodiscard]] std::size_t width() const { return width_; }
  /// The position of a row's first entry among `columns()` and `values()`. `start(rows())` is their size.
  [[nodiscard]] std::size_t start(std::size_t row) const { return starts_[row] - starts_[0]; }
  [[nodiscard]] std::span<const std::uint32_t> columns() const { return {columns_, start(rows())}; }
  [[nodiscard]] std::span<const double> values() const { return {values_, start(rows())}; }
  [[nodiscard]] SparseRow row(std::size_t index) const {
    const std::size_t size = starts_[index + 1] - starts_[index];
    return {{columns_ + start(index), size}, {values_ + start(index), size}};
  }
  [[nodiscard]] kernels::ListedRows listed() const { return {starts_.data(), rows(), columns_, values_}; }
  /// The row that holds the entry at this position.
  [[nodiscard]] std::size_t row_of(std::size_t entry) const;

  /// The rows from `begin` to `end`, without a copy.
  [[nodiscard]] SparseBlock slice(std::size_t begin, std::size_t end) const;
  /// The same cells with other values: an f64 tensor with one for each entry.
  [[nodiscard]] SparseBlock with_values(Tensor values) const;
  /// Writes the entries into a row-major matrix, and leaves its other cells as they are.
  void scatter(double* matrix) const;
  /// Sets the cells that `scatter` wrote to zero, which costs far less than clearing the whole matrix.
  void unscatter(double* matrix) const;

 private:
  std::size_t width_ = 0;
  std::span<const std::size_t> starts_;
  /// These two point to the first row's entries, though a slice's `starts_` do not begin at 0.
  const std::uint32_t* columns_ = nullptr;
  const double* values_ = nullptr;
  std::shared_ptr<const void> owner_;
  std::shared_ptr<const void> values_owner_;
};

/// Makes a SparseBlock a row at a time.
class SparseBuilder {
 public:
  /// `rows` and `entries` only reserve memory.
  explicit SparseBuilder(std::size_t width, std::size_t rows = 0, std::size_t entries = 0);

  /// Adds an entry to the current row. `column` must be below the width.
  void add(std::size_t column, double value) {
    lists_.columns.push_back(static_cast<std::uint32_t>(column));
    lists_.values.push_back(value);
  }
  /// Ends a row whose columns were added in ascending order.
  void end_row() { lists_.starts.push_back(lists_.values.size()); }
  /// Ends a row whose columns came in any order. The values of a repeated column are added up in the order in
  /// which they came, as an array of `dtype` would add them, and a sum of zero is a stored entry.
  void end_unsorted_row(DType dtype = DType::f64);
  [[nodiscard]] SparseBlock finish() &&;

 private:
  struct Lists {
    std::vector<std::size_t> starts;
    std::vector<std::uint32_t> columns;
    std::vector<double> values;
  };
  struct Entry {
    std::uint32_t column;
    std::size_t order;
    double value;
  };

  std::size_t width_;
  Lists lists_;
  std::vector<Entry> sorted_;
};

}  // namespace modelkeep
