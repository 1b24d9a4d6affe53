#pragma once

// A Block is some rows in either layout: a dense matrix or a SparseBlock. Steps hand Blocks to one another,
// so that rows which are mostly zeros never have to be spelled out.
//
// Which layout a step gives may depend on the model and on the layout and types that it is given, but never
// on the values or the number of rows. The Runner relies on that: it sends a block of no rows through the
// model to learn how wide its dense rows get, and then sizes the real blocks to fit in memory.

#include <cstddef>
#include <utility>
#include <variant>

#include "core/function_ref.h"
#include "models/block_context.h"
#include "models/kind.h"
#include "models/sparse_block.h"

namespace modelkeep {

class Block {
 public:
  /// Borrows the data.
  Block(const TensorView& dense) : rows_(Tensor(dense.dtype(), dense.shape(), dense.data(), nullptr)) {}
  /// Rows are an f64 or f32 matrix. An answer may be any tensor whose first axis is the rows.
  Block(Tensor dense) : rows_(std::move(dense)) {}
  Block(SparseBlock sparse) : rows_(std::move(sparse)) {}

  [[nodiscard]] std::size_t rows() const {
    return sparse() != nullptr ? sparse()->rows() : dense()->shape()[0];
  }
  [[nodiscard]] std::size_t width() const;
  /// Null if the block is dense.
  [[nodiscard]] const SparseBlock* sparse() const { return std::get_if<SparseBlock>(&rows_); }
  /// Null if the block is sparse.
  [[nodiscard]] const Tensor* dense() const { return std::get_if<Tensor>(&rows_); }

  /// The dense tensor, or the whole of a sparse block as an f64 matrix. For rows of any width, use
  /// `run_densified` instead.
  [[nodiscard]] Tensor to_dense() const&;
  [[nodiscard]] Tensor to_dense() &&;
  /// The sparse block, or a dense matrix without its cells of +0.0.
  [[nodiscard]] SparseBlock to_sparse() const;

 private:
  std::variant<Tensor, SparseBlock> rows_;
};

/// How many rows make a block if the widest has this many values.
[[nodiscard]] std::size_t rows_per_block(std::size_t widest_row);

/// Lets code that takes only dense rows take any. Sparse rows are made dense a few at a time, in bounded
/// memory. `run` is called for each group with the types that `context` came with, and the answers are
/// joined.
[[nodiscard]] Tensor run_densified(Method method, const Block& rows, BlockContext& context,
                                   FunctionRef<Tensor(const TensorView& dense)> run);

/// The base of a kind that takes sparse rows as they are, or gives them. It provides only `run_any`, which
/// must leave the types of what it gives in `context.types`: `CellTypes()` for a plain f64 array.
class BlockPredictor : public Predictor {
 public:
  [[nodiscard]] Tensor run(Method method, const TensorView& rows) const final;
  [[nodiscard]] Tensor run_block(Method method, const TensorView& rows, BlockContext& context) const final;
  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override = 0;
};

}  // namespace modelkeep
