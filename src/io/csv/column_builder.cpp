#include "io/csv/column_builder.h"

#include <limits>
#include <utility>

namespace modelkeep::csv {

ColumnBuilder::ColumnBuilder(const std::vector<Selected>& selected, std::size_t expected_rows)
    : selected_(&selected) {
  for (const Selected& column : selected) {
    if (column.spec.type == ColumnType::number) numbers_.emplace_back().reserve(expected_rows);
    if (column.spec.type == ColumnType::text) texts_.emplace_back().texts.reserve(expected_rows);
  }
}

void ColumnBuilder::append(const RowRun& run) {
  const RowValues& values = *run.values;
  const std::size_t width = numbers_.size();
  for (std::size_t column = 0; column < width; ++column) {
    numbers_[column].resize(rows_ + run.count);
    double* const out = numbers_[column].data() + rows_;
    const double* const cells = values.numbers.data() + (run.first * width) + column;
    for (std::size_t row = 0; row < run.count; ++row) out[row] = cells[row * width];
  }
  for (std::size_t column = 0; column < texts_.size(); ++column) {
    Texts& out = texts_[column];
    out.missing.resize(rows_ + run.count);
    for (std::size_t row = 0; row < run.count; ++row) {
      const RowValues::Text& cell = values.texts[((run.first + row) * texts_.size()) + column];
      out.texts.emplace_back(values.characters.data() + cell.begin, cell.end - cell.begin);
      if (cell.missing) out.missing[rows_ + row] = true;
    }
  }
  rows_ += run.count;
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
