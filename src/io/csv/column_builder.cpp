#include "io/csv/column_builder.h"

#include <limits>
#include <utility>

#include "core/parallel.h"

namespace modelkeep::csv {

ColumnBuilder::ColumnBuilder(const std::vector<Selected>& selected, std::size_t expected_rows)
    : selected_(&selected) {
  for (const Selected& column : selected) {
    if (column.spec.type == ColumnType::number) numbers_.emplace_back().reserve(expected_rows);
    if (column.spec.type == ColumnType::text) texts_.emplace_back().texts.reserve(expected_rows);
  }
}

void ColumnBuilder::append(std::span<const RowRun> runs) {
  std::vector<std::size_t> first_rows;
  const std::size_t rows_before = rows_;
  for (const RowRun& run : runs) first_rows.push_back(std::exchange(rows_, rows_ + run.count));
  for (std::vector<double>& numbers : numbers_) numbers.resize(rows_);
  // A task is a column of text or, since a row's numbers lie together, all the numbers of a run.
  const std::size_t tasks = texts_.size() + runs.size();
  constexpr std::size_t rows_worth_a_thread = 256;
  parallel_for(tasks, rows_ - rows_before < rows_worth_a_thread ? tasks : 1,
               [&](std::size_t begin, std::size_t end) {
                 for (std::size_t task = begin; task < end; ++task) {
                   if (task >= texts_.size()) {
                     put_numbers(runs[task - texts_.size()], first_rows[task - texts_.size()]);
                   } else {
                     for (const RowRun& run : runs) append_texts(task, run);
                   }
                 }
               });
}

void ColumnBuilder::put_numbers(const RowRun& run, std::size_t first_row) {
  const std::size_t width = numbers_.size();
  for (std::size_t column = 0; column < width; ++column) {
    double* const out = numbers_[column].data() + first_row;
    const double* const cells = run.values->numbers.data() + (run.first * width) + column;
    for (std::size_t row = 0; row < run.count; ++row) out[row] = cells[row * width];
  }
}

void ColumnBuilder::append_texts(std::size_t column, const RowRun& run) {
  // A std::string holds this many characters without allocating.
  constexpr std::size_t short_size = 15;
  static_assert(short_size <= cell_slack);
  auto& [texts, missing] = texts_[column];
  missing.resize(texts.size() + run.count);
  for (std::size_t row = run.first; row < run.first + run.count; ++row) {
    const RowValues::Text& cell = run.values->texts[(row * texts_.size()) + column];
    const char* const characters = run.values->characters.data() + cell.begin;
    if (cell.missing) missing[texts.size()] = true;
    // Copying a fixed length and cutting it has no branch that differing lengths would mispredict.
    if (const std::size_t size = cell.end - cell.begin; size <= short_size) {
      texts.emplace_back(characters, short_size).erase(size);
    } else {
      texts.emplace_back(characters, size);
    }
  }
}

Table ColumnBuilder::finish() && {
  std::vector<Column> columns;
  columns.reserve(selected_->size());
  auto numbers = numbers_.begin();
  auto texts = texts_.begin();
  for (const Selected& column : *selected_) {
    const std::string& name = column.spec.name;
    if (column.spec.type == ColumnType::number) {
      columns.push_back({name, Tensor(std::move(*numbers++))});
    } else if (column.spec.type == ColumnType::text) {
      columns.push_back({name, Tensor(std::move(texts->texts)), std::move(texts->missing)});
      ++texts;
    } else {
      columns.push_back({name, Tensor(std::vector(rows_, std::numeric_limits<double>::quiet_NaN()))});
    }
  }
  return Table(std::move(columns));
}

}  // namespace modelkeep::csv
