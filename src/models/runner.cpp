#include "models/runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/buffer.h"
#include "core/column_match.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "core/table_rows.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "models/rows.h"
#include "models/sparse_input.h"

namespace modelkeep {
namespace {

/// Turns a block's answer from positions in its texts into the texts themselves.
Tensor as_text(const Tensor& cells, const BlockContext& context) {
  // A small file could otherwise repeat one long text in every column, and so ask for any amount of memory.
  constexpr std::size_t max_row_bytes = std::size_t{1} << 22U;
  std::vector<std::string> texts;
  std::size_t row_bytes = 0;
  for (const double cell : cells.values<double>()) {
    if (texts.size() % cells.shape()[1] == 0) row_bytes = 0;
    row_bytes += texts.emplace_back(std::isnan(cell) ? "" : context.text(cell)).size();
    if (row_bytes > max_row_bytes) throw InvalidInput("a row of the output holds more than 4 MiB of text");
  }
  return {std::move(texts), cells.shape()};
}

/// Joins the answers for blocks of rows, which may come from any thread and in any order.
class JoinedAnswers {
 public:
  explicit JoinedAnswers(std::size_t rows) : rows_(rows) {}

  void put(std::size_t begin, std::size_t end, const Tensor& part) {
    if (part.rank() == 0 || part.shape()[0] != end - begin) refuse();
    make_room(part);
    const std::size_t first = begin * (part.size() / (end - begin));
    if (dtype_ == DType::text) {
      std::ranges::copy(part.values<std::string>(), texts_.data() + first);
    } else {
      std::ranges::copy(part.bytes(), bytes_.get() + (first * dtype_bits(dtype_) / 8));
    }
  }

  [[nodiscard]] Tensor finish() && {
    if (dtype_ == DType::text) return {std::move(texts_), shape_};
    return {dtype_, shape_, bytes_.get(), bytes_};
  }

 private:
  [[noreturn]] static void refuse() { throw InvalidInput("the model does not give one answer for each row"); }

  /// The first answer to arrive sets the dtype and the shape of a row.
  void make_room(const Tensor& part) {
    Shape shape = part.shape();
    shape[0] = rows_;
    const std::scoped_lock lock(mutex_);
    if (shape_.empty()) {
      dtype_ = part.dtype();
      if (dtype_ == DType::text) {
        texts_.resize(rows_ * (part.size() / part.shape()[0]));
      } else {
        bytes_ = allocate(dtype_, shape);
      }
      shape_ = shape;
    }
    if (shape != shape_) refuse();
  }

  std::size_t rows_;
  std::mutex mutex_;
  DType dtype_ = DType::f64;
  Shape shape_;
  std::shared_ptr<std::byte> bytes_;
  std::vector<std::string> texts_;
};

}  // namespace

Runner::Runner(const Model& model, Method method)
    : predictor_(&ModelAccess::predictor(model)),
      signature_(&ModelAccess::signature(model)),
      method_(method),
      inverse_inputs_{.width = signature_->transformed_width},
      inputs_(method == Method::inverse_transform ? &inverse_inputs_ : &model.inputs()) {}

Tensor Runner::run(const Rows& rows) {
  const bool takes_text = method_ != Method::inverse_transform &&
                          std::ranges::count(signature_->column_types, ColumnType::text) > 0;
  if (rows.table() != nullptr || takes_text) return run_table(rows);
  return rows.sparse() != nullptr ? run_sparse(*rows.sparse()) : run_tensor(rows);
}

Tensor Runner::run_sparse(const SparseRows& matrix) {
  const SparseInput input(matrix);
  if (!signature_->checks_own_shape) expect_row_width(matrix.width, inputs_->width);
  const BlockContext context{CellTypes(matrix.values.dtype(), Container::sparse_matrix)};
  return run_blocks(input.rows(), context, [&](std::size_t begin, std::size_t end, BlockContext& of_block) {
    // A block's entries should stay in the cache as a dense row's values do.
    of_block.note_dense_row(input.entries() / (input.rows() + 1));
    return Block(input.block(begin, end));
  });
}

Tensor Runner::run_tensor(const Rows& rows) {
  const Tensor matrix = as_matrix(rows, *inputs_, signature_->checks_own_shape);
  BlockContext context{CellTypes(rows.tensor()->dtype(), rows.container())};
  if (!signature_->widest_row) return predictor_->run_block(method_, matrix, context);
  const std::size_t width = matrix.shape()[1];
  const std::size_t row_bytes = width * dtype_bits(matrix.dtype()) / 8;
  return run_blocks(matrix.shape()[0], context, [&](std::size_t begin, std::size_t end, BlockContext&) {
    return Block(
        TensorView(matrix.dtype(), {end - begin, width}, matrix.bytes().data() + (begin * row_bytes)));
  });
}

Tensor Runner::run_table(const Rows& rows) {
  const InputColumns columns = input_columns(rows, *inputs_);
  const Table& table = columns.table;
  const BlockContext context{.types = columns.types, .may_be_trimmed = rows.container() == Container::plain};
  return run_blocks(table.rows(), context, [&](std::size_t begin, std::size_t end, BlockContext& of_block) {
    TensorBuffer<double> matrix({end - begin, table.columns().size()});
    gather_rows(table, begin, end, matrix.data(), of_block.texts);
    return Block(std::move(matrix).finish());
  });
}

/// How many of `count` rows make a block. The signature knows only how many columns the widest row has. If
/// they are many, that row may well be sparse, and a trial with no rows shows which rows are really dense.
std::size_t Runner::block_size(std::size_t count, BlockContext trial, MakeBlock make) const {
  constexpr std::size_t narrow = 128;
  const std::size_t widest = signature_->widest_row.value_or(
      std::max(inputs_->width.value_or(1), signature_->transformed_width.value_or(1)));
  if (widest <= narrow || count <= rows_per_block(widest)) return rows_per_block(widest);
  std::size_t widest_dense = 0;
  trial.widest_dense_row = &widest_dense;
  const Block rows = make(0, 0, trial);
  if (rows.dense() != nullptr && !signature_->widest_row) return rows_per_block(widest);
  if (rows.dense() != nullptr) trial.note_dense_row(rows.width());
  trial.note_dense_row(predictor_->run_any(method_, rows, trial).width());
  return rows_per_block(widest_dense);
}

Tensor Runner::run_blocks(std::size_t count, const BlockContext& start, MakeBlock make) {
  const std::size_t block_rows = signature_->stateful ? count : block_size(count, start, make);
  Tensor result;
  if (count <= block_rows) {
    result = run_block(0, count, start, make);
  } else if (method_ == Method::score) {
    // These blocks have a fixed size, so that the sum does not depend on the number of threads.
    std::vector<double> sums(ceil_div(count, block_rows));
    parallel_for(count, block_rows, [&](std::size_t begin, std::size_t end) {
      const Tensor sum = run_block(begin, end, start, make);
      sums[begin / block_rows] = sum.values<double>()[0];
    });
    result = Tensor(std::vector{std::accumulate(sums.begin(), sums.end(), 0.0)});
  } else {
    // A block runs on one thread, so there must be enough blocks to keep all the threads busy.
    const std::size_t share = std::max<std::size_t>(ceil_div(count, 4 * thread_count()), 96);
    // Some kernels take 512 rows at once, and a few rows over would cost them nearly as much as another 512.
    std::size_t step = std::min(block_rows, share);
    if (step > 512) step -= step % 512;
    JoinedAnswers answers(count);
    // The rows of a batch that fails may come again, and must not be counted twice.
    auto unseen_before = unseen_;
    try {
      parallel_for(count, step, [&](std::size_t begin, std::size_t end) {
        answers.put(begin, end, run_block(begin, end, start, make));
      });
    } catch (const Error&) {
      unseen_ = std::move(unseen_before);
      throw;
    }
    result = std::move(answers).finish();
  }
  rows_seen_ += count;
  return result;
}

Tensor Runner::run_block(std::size_t begin, std::size_t end, BlockContext context, MakeBlock make) {
  try {
    Block rows = make(begin, end, context);
    if (signature_->stateful) rows = std::move(rows).to_dense();
    Tensor answer = predictor_->run_any(method_, rows, context).to_dense();
    add_unseen(rows_seen_ + begin, context.unseen);
    const bool gives_text = method_ == Method::transform && signature_->transformed_dtype == DType::text;
    if (gives_text) return as_text(answer, context);
    // A model that changes nothing may hand back a view of the block, which is about to be freed.
    const bool is_view = rows.dense() != nullptr && answer.data() == rows.dense()->data();
    return is_view ? Tensor(static_cast<const TensorView&>(answer)) : answer;
  } catch (const InvalidCell& error) {
    throw InvalidCell(error.problem(), begin + error.row(), error.column());
  }
}

/// Keeps the earliest example in each column, so that the warning does not depend on the order of the blocks.
void Runner::add_unseen(std::size_t first_row, std::vector<Unseen>& found) {
  if (found.empty()) return;
  const std::scoped_lock lock(mutex_);
  for (Unseen& unseen : found) {
    UnseenTotal& total = unseen_[{unseen.column, unseen.encoder}];
    total.count += unseen.count;
    if (first_row < total.first_row) {
      total.first_row = first_row;
      total.example = std::move(unseen.example);
    }
  }
}

std::string Runner::place_of(std::optional<std::size_t> column) const {
  if (!column) return "a column that an earlier step worked out";
  return "column " +
         (has_names(inputs_->columns) ? in_quotes(inputs_->columns[*column].name) : std::to_string(*column));
}

void Runner::warn_of_unseen() const {
  for (const auto& [key, total] : unseen_) {
    warn(fmt::format("{}: {} of {} had a category not seen in training, such as {}", place_of(key.first),
                     total.count, counted(rows_seen_, "row"), total.example));
  }
}

void Runner::warn_of_new_unseen() {
  for (auto& [key, total] : unseen_) {
    if (std::exchange(total.was_named, true)) continue;
    warn(fmt::format("{}: {} was not seen in training; such categories are counted until the rows end",
                     place_of(key.first), total.example));
  }
}

}  // namespace modelkeep
