#include "answers.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <memory>
#include <utility>

#include "modelkeep/error.h"

namespace modelkeep::cli {
namespace {

constexpr std::size_t cells_at_once = std::size_t{256} << 10U;
/// A column takes hundreds of bytes, and a tiny model can ask for millions.
constexpr std::size_t max_columns = cells_at_once;

/// `count` elements, `stride` apart, from `first` on.
Tensor gather(const Tensor& source, std::size_t first, std::size_t count, std::size_t stride) {
  if (source.dtype() == DType::text) {
    std::vector<std::string> texts(count);
    for (std::size_t i = 0; i < count; ++i) texts[i] = source.values<std::string>()[first + (i * stride)];
    return Tensor(std::move(texts));
  }
  const auto bytes = source.bytes();
  const std::size_t size = bytes.size() / source.size();
  const auto copy = std::make_shared<Bytes>(count * size);
  for (std::size_t i = 0; i < count; ++i)
    std::memcpy(&(*copy)[i * size], &bytes[(first + (i * stride)) * size], size);
  return {source.dtype(), {count}, copy->data(), copy};
}

/// How many cells of numbers a row of answers weighs as much as. Any row may get the longest label.
std::size_t cells_in(const Tensor& row, const std::optional<Tensor>& classes) {
  if (row.dtype() != DType::text) return row.size();
  std::size_t longest = 0;
  for (const std::string& text :
       (classes && classes->dtype() == DType::text ? *classes : row).values<std::string>())
    longest = std::max(longest, text.size());
  return row.size() * (1 + (longest / sizeof(std::string)));
}

/// One gap in a series would turn every later answer into NaN.
void refuse_gaps(const Table& series) {
  for (std::size_t row = 0; row < series.rows(); ++row) {
    for (std::size_t column = 0; column < series.columns().size(); ++column) {
      const double value = series.columns()[column].values.values<double>()[row];
      if (std::isfinite(value)) continue;
      throw InvalidCell(std::isnan(value) ? "expected a number, found a missing value"
                                          : fmt::format("expected a finite number, found {}", value),
                        row, column);
    }
  }
}

}  // namespace

Table slice(const Table& table, std::size_t first, std::size_t count) {
  if (count == table.rows()) return table;
  std::vector<Column> columns;
  for (const Column& column : table.columns()) {
    Column& part = columns.emplace_back(Column{column.name, gather(column.values, first, count, 1)});
    for (std::size_t row = first; row < first + count && !column.missing.empty(); ++row)
      part.missing.push_back(column.missing[row]);
  }
  return Table(std::move(columns));
}

Answers::Answers(Model model, std::vector<std::string> methods, bool keep_state, WorkOptions work)
    : model_(std::move(model)), methods_(std::move(methods)), work_(std::move(work)) {
  // Refuses a method that the model lacks before any table is read.
  for (const std::string& method : methods_) (void)model_.output_names(method, 0);
  if (model_.kind() != "esn") return;
  reservoirs_.assign(methods_.size(), Esn(model_));
  for (Esn& reservoir : reservoirs_) {
    if (!keep_state) reservoir.reset();
  }
}

std::size_t Answers::rows_at_once(const Table& inputs) {
  if (inputs.rows() == 1) return 1;
  if (!output_width_) {
    std::size_t width = 1;
    for (const std::string& method : methods_)
      width +=
          cells_in(model_.run(method, slice(inputs, 0, 1), {.threads = work_.threads}), model_.classes());
    output_width_ = width;
  }
  return std::max<std::size_t>(cells_at_once / *output_width_, 1);
}

std::vector<Column> Answers::run(const Table& inputs) {
  if (!reservoirs_.empty()) refuse_gaps(inputs);
  std::vector<Column> columns;
  for (std::size_t i = 0; i < methods_.size(); ++i) {
    const auto output = [&] {
      if (reservoirs_.empty()) return model_.run(methods_[i], inputs, work_);
      return methods_[i] == "predict" ? reservoirs_[i].predict_online(inputs, work_)
                                      : reservoirs_[i].transform_online(inputs, work_);
    };
    append_columns(methods_[i], output(), inputs.rows(), columns);
  }
  return columns;
}

Table Answers::generate(std::size_t steps) {
  Esn& reservoir = reservoirs_.front();
  steps = std::min(steps, (cells_at_once / (reservoir.output_width() + 1)) + 1);
  std::vector<Column> columns;
  append_columns("predict", reservoir.predict_generative(TensorView(), steps, work_), steps, columns);
  return Table(std::move(columns));
}

void Answers::append_columns(const std::string& method, const Tensor& output, std::size_t rows,
                             std::vector<Column>& columns) const {
  const std::size_t width = output.size() / rows;
  if (width == 0 || width * rows != output.size())
    throw InvalidInput(method + " gives no row of values for each row of input");
  if (columns.size() + width > max_columns) {
    throw InvalidInput(fmt::format(
        "{} gives {} values for each row, past the limit of {} columns of CSV; the library has no such limit",
        method, width, max_columns));
  }
  std::size_t position = 0;
  for (std::string& name : model_.output_names(method, width))
    columns.push_back({std::move(name), gather(output, position++, rows, width)});
}

}  // namespace modelkeep::cli
