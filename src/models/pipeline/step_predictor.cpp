#include "models/pipeline/step_predictor.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <mutex>
#include <numeric>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "models/rows.h"

namespace modelkeep::pipeline {
namespace {

/// Rows to a block: 256 KiB of the widest step, but enough for a matrix product while that is under 32 MiB.
std::size_t block_rows(std::size_t widest) {
  const std::size_t in_cache = (std::size_t{1} << 15U) / widest;
  return std::clamp<std::size_t>(in_cache, std::min<std::size_t>(256, (std::size_t{1} << 22U) / widest),
                                 2048);
}

Tensor slice(const TensorView& matrix, std::size_t begin, std::size_t end, Block& /*block*/) {
  const std::size_t width = matrix.shape()[1];
  const std::size_t row_bytes = width * dtype_bits(matrix.dtype()) / 8;
  return {matrix.dtype(), {end - begin, width}, matrix.bytes().data() + (begin * row_bytes), nullptr};
}

Tensor slice(const Table& table, std::size_t begin, std::size_t end, Block& block) {
  const std::size_t width = table.columns().size();
  TensorBuffer<double> matrix({end - begin, width});
  for (std::size_t index = 0; index < width; ++index) {
    const Column& column = table.columns()[index];
    const bool is_text = column.values.dtype() == DType::text;
    for (std::size_t row = begin; row < end; ++row) {
      double& cell = matrix[((row - begin) * width) + index];
      if (!is_text) {
        cell = column.values.values<double>()[row];
      } else if (!column.missing.empty() && column.missing[row]) {
        cell = std::numeric_limits<double>::quiet_NaN();
      } else {
        cell = block.add_text(column.values.values<std::string>()[row]);
      }
    }
  }
  return std::move(matrix).finish();
}

Tensor as_text(const Tensor& cells, const Block& block) {
  // A few bytes of fields can repeat one long text in every column.
  constexpr std::size_t max_row_bytes = std::size_t{1} << 22U;
  std::vector<std::string> texts;
  std::size_t row_bytes = 0;
  for (const double cell : cells.values<double>()) {
    if (texts.size() % cells.shape()[1] == 0) row_bytes = 0;
    row_bytes += texts.emplace_back(std::isnan(cell) ? "" : block.text(cell)).size();
    if (row_bytes > max_row_bytes) throw InvalidInput("a row of the output holds more than 4 MiB of text");
  }
  return {std::move(texts), cells.shape()};
}

/// Joins the answers for blocks of rows, which may come from any thread and in any order.
class Answers {
 public:
  explicit Answers(std::size_t rows) : rows_(rows) {}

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
  [[noreturn]] static void refuse() {
    throw InvalidInput("the last step does not give one answer for each row");
  }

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

/// Adds up the unseen categories of all blocks, keeping the earliest example of each column.
class UnseenTally {
 public:
  void add(std::size_t first_row, std::vector<Unseen>& found) {
    if (found.empty()) return;
    const std::scoped_lock lock(mutex_);
    for (Unseen& unseen : found) {
      Entry& entry = entries_[{unseen.column, unseen.encoder}];
      entry.count += unseen.count;
      if (first_row < entry.first_row) {
        entry.first_row = first_row;
        entry.example = std::move(unseen.example);
      }
    }
  }

  void report(std::span<const std::string> names, std::size_t rows) const {
    for (const auto& [key, entry] : entries_) {
      const std::optional<std::size_t> column = key.first;
      std::string place = "a column that an earlier step worked out";
      if (column) place = "column " + (names.empty() ? std::to_string(*column) : in_quotes(names[*column]));
      warn(fmt::format("{}: {} of {} had a category not seen in training, such as {}", place, entry.count,
                       counted(rows, "row"), entry.example));
    }
  }

 private:
  struct Entry {
    std::size_t count = 0;
    std::size_t first_row = any_extent;
    std::string example;
  };
  std::mutex mutex_;
  std::map<std::pair<std::optional<std::size_t>, const void*>, Entry> entries_;
};

std::span<const std::string> optional_names(Fields& fields, std::string_view name, std::size_t count) {
  const Tensor* names = fields.optional_tensor(name, DType::text, {count});
  return names == nullptr ? std::span<const std::string>() : names->values<std::string>();
}

class StepPredictor final : public Predictor {
 public:
  StepPredictor(StepPointer step, Fields& fields)
      : step_(std::move(step)),
        input_names_(optional_names(fields, "inputs", layout().inputs.size())),
        output_names_(optional_names(fields, "outputs", layout().outputs.size())),
        block_rows_(block_rows(layout().widest())),
        text_outputs_(static_cast<std::size_t>(std::ranges::count(layout().outputs, ColumnType::text))) {}

  [[nodiscard]] Signature signature() const override {
    Signature signature{
        .methods = layout().methods, .input_width = layout().inputs.size(), .classes = layout().classes};
    if (layout().has(Method::transform)) signature.transformed_width = layout().outputs.size();
    if (takes(ColumnType::text) || takes(ColumnType::unused)) signature.column_types = layout().inputs;
    if (text_outputs_ > 0 && text_outputs_ < layout().outputs.size())
      signature.cannot_run =
          "this model gives both text and numbers, so it can only be a step before an encoder";
    return signature;
  }

  [[nodiscard]] Tensor run(Method method, const TensorView& rows) const override {
    return answer(method, rows, rows.shape()[0]);
  }

  [[nodiscard]] Tensor run_table(Method method, const Table& rows) const override {
    return answer(method, rows, rows.rows());
  }

  [[nodiscard]] std::optional<double> own_score(const Rows& rows, const Inputs& inputs) const override {
    if (!layout().sums_score) return std::nullopt;
    const Table table = as_table(rows, inputs);
    std::vector<double> sums(ceil_div(table.rows(), block_rows_) + 1);
    // Whole blocks, so that the sum does not depend on the number of threads.
    for_each_block(Method::score, table, table.rows(), block_rows_,
                   [&](std::size_t begin, std::size_t, const Tensor& sum) {
                     sums[begin / block_rows_] = sum.values<double>()[0];
                   });
    return std::accumulate(sums.begin(), sums.end(), 0.0);
  }

  [[nodiscard]] std::vector<std::string> transformed_names(
      const std::vector<std::string>& /*inputs*/) const override {
    return {output_names_.begin(), output_names_.end()};
  }

 private:
  [[nodiscard]] const Layout& layout() const { return step_->layout(); }
  [[nodiscard]] bool takes(ColumnType type) const { return std::ranges::count(layout().inputs, type) > 0; }

  template <class Input>
  [[nodiscard]] Tensor answer(Method method, const Input& rows, std::size_t count) const {
    if (count <= block_rows_) {
      Tensor whole;
      for_each_block(method, rows, count, block_rows_,
                     [&](std::size_t, std::size_t, Tensor part) { whole = std::move(part); });
      return whole;
    }
    Answers answers(count);
    // A block's steps share one thread, so there must be blocks enough to keep all of them busy.
    const std::size_t share = std::max<std::size_t>(ceil_div(count, 4 * thread_count()), 96);
    for_each_block(
        method, rows, count, std::min(block_rows_, share),
        [&](std::size_t begin, std::size_t end, const Tensor& part) { answers.put(begin, end, part); });
    return std::move(answers).finish();
  }

  /// Calls `take(begin, end, answer)` for each block; with no rows, for one empty block.
  template <class Input, class Take>
  void for_each_block(Method method, const Input& rows, std::size_t count, std::size_t rows_per_block,
                      const Take& take) const {
    UnseenTally tally;
    const auto run_block = [&](std::size_t begin, std::size_t end) {
      Block block;
      try {
        Tensor part = step_->run(method, slice(rows, begin, end, block), block);
        take(begin, end, text_outputs_ > 0 ? as_text(part, block) : std::move(part));
      } catch (const InvalidCell& error) {
        throw InvalidCell(error.problem(), begin + error.row(), error.column());
      }
      tally.add(begin, block.unseen);
    };
    if (count == 0) run_block(0, 0);
    parallel_for(count, rows_per_block, run_block);
    tally.report(input_names_, count);
  }

  StepPointer step_;
  std::span<const std::string> input_names_;
  std::span<const std::string> output_names_;
  std::size_t block_rows_;
  std::size_t text_outputs_;
};

}  // namespace

std::unique_ptr<Predictor> predictor_of(StepPointer step, Fields& fields) {
  return std::make_unique<StepPredictor>(std::move(step), fields);
}

}  // namespace modelkeep::pipeline
