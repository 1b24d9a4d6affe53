#include "models/block.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <vector>

#include "core/buffer.h"
#include "core/table_rows.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

template <class T>
SparseBlock without_absent_entries(std::span<const T> cells, std::size_t rows, std::size_t width) {
  SparseBuilder built(width, rows);
  for (std::size_t row = 0; row < rows; ++row) {
    for (std::size_t column = 0; column < width; ++column) {
      if (const double cell = cells[(row * width) + column]; !is_absent_entry(cell)) built.add(column, cell);
    }
    built.end_row();
  }
  return std::move(built).finish();
}

}  // namespace

std::size_t Block::width() const {
  if (sparse() != nullptr) return sparse()->width();
  const Shape& shape = dense()->shape();
  return std::accumulate(shape.begin() + 1, shape.end(), std::size_t{1}, std::multiplies());
}

Tensor Block::to_dense() const& {
  if (dense() != nullptr) return *dense();
  TensorBuffer<double> matrix({rows(), width()});
  std::ranges::fill(matrix.values(), 0.0);
  sparse()->scatter(matrix.data());
  return std::move(matrix).finish();
}

Tensor Block::to_dense() && {
  Tensor* const own = std::get_if<Tensor>(&rows_);
  return own != nullptr ? std::move(*own) : to_dense();
}

SparseBlock Block::to_sparse() const {
  if (sparse() != nullptr) return *sparse();
  return dense()->dtype() == DType::f32 ? without_absent_entries(dense()->values<float>(), rows(), width())
                                        : without_absent_entries(dense()->values<double>(), rows(), width());
}

/// A block holds about 256 KiB of its widest rows. But a matrix product needs some rows to run at full speed,
/// so it has 256 of them if they fit in 32 MiB.
std::size_t rows_per_block(std::size_t widest_row) {
  constexpr std::size_t cached_values = std::size_t{1} << 15U;
  constexpr std::size_t max_values = std::size_t{1} << 22U;
  const std::size_t width = std::max<std::size_t>(widest_row, 1);
  return std::clamp<std::size_t>(cached_values / width, std::clamp<std::size_t>(max_values / width, 1, 256),
                                 2048);
}

Tensor run_densified(Method method, const Block& rows, BlockContext& context,
                     FunctionRef<Tensor(const TensorView& dense)> run) {
  if (rows.dense() != nullptr) return run(*rows.dense());
  const std::size_t group = std::min(rows_per_block(rows.width()), rows.rows());
  const TensorBuffer<double> matrix({group, rows.width()});
  std::ranges::fill(matrix.values(), 0.0);
  const CellTypes types = context.types;
  std::vector<Tensor> answers;
  for (std::size_t first = 0; first < rows.rows() || answers.empty(); first += group) {
    check_cancelled();
    const SparseBlock part = rows.sparse()->slice(first, std::min(first + group, rows.rows()));
    part.scatter(matrix.data());
    context.types = types;
    try {
      const Tensor answer = run(TensorView(matrix.data(), {part.rows(), part.width()}));
      // A model that changes nothing may hand back a view of the matrix, which is about to be overwritten.
      answers.push_back(answer.data() == matrix.data() ? Tensor(static_cast<const TensorView&>(answer))
                                                       : answer);
    } catch (const InvalidCell& error) {
      throw InvalidCell(error.problem(), first + error.row(), error.column());
    }
    part.unscatter(matrix.data());
  }
  if (method != Method::score) return stack_rows(answers);
  double sum = 0;
  for (const Tensor& answer : answers) sum += answer.values<double>()[0];
  return Tensor(std::vector{sum});
}

Block Predictor::run_any(Method method, const Block& rows, BlockContext& context) const {
  if (context.widest_dense_row != nullptr) context.note_dense_row(signature().widest_row.value_or(0));
  return run_densified(method, rows, context,
                       [&](const TensorView& dense) { return run_block(method, dense, context); });
}

Tensor BlockPredictor::run(Method method, const TensorView& rows) const {
  BlockContext context{CellTypes(rows.dtype())};
  return run_block(method, rows, context);
}

Tensor BlockPredictor::run_block(Method method, const TensorView& rows, BlockContext& context) const {
  return run_any(method, rows, context).to_dense();
}

}  // namespace modelkeep
