#include "io/csv/reading.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/sizes.h"
#include "core/work_scope.h"
#include "io/foreign_rows.h"

namespace modelkeep::csv {
namespace {

constexpr std::size_t block_cells = std::size_t{256} << 10U;
constexpr std::size_t block_bytes = std::size_t{4} << 20U;
/// So many rows reach past any title that could be taken for data, and are trusted to show the layout.
constexpr std::size_t convincing_rows = 8;

CsvOptions options_for_file(const CsvOptions& given) {
  if (given.decimal_mark && given.decimal_mark != '.' && given.decimal_mark != ',')
    throw InvalidInput("the decimal mark must be '.' or ','");
  return with_file_names(given);
}

TableLayout usable_layout(TextStart& start, const Request& request) {
  if (!request.options.has_header) refuse_json_as_csv(start.text());
  TableLayout layout =
      find_layout(start, request.options, std::ranges::any_of(request.inputs, holds_documents));
  if (!layout.refusal.empty()) throw InvalidInput(layout.refusal);
  return layout;
}

}  // namespace

Request::Request(const CsvOptions& given, std::string input_name, std::optional<std::uint64_t> input_size)
    : options(options_for_file(given)),
      inputs(given.columns),
      name(std::move(input_name)),
      size(input_size.value_or(0)) {}

Reading::Reading(TextStart& start, const Request& request)
    : request_(&request),
      layout_(usable_layout(start, request)),
      window_(start.take_window()),
      rows_(window_, layout_, request.name),
      selected_(choose_columns()),
      cells_(layout_, selected_, request.options, request.name),
      ahead_(window_, rows_, cells_),
      doubt_(find_doubt()) {
  if (layout_.has_documents) expect_documents();
  layout_.sample.clear();
  for (const std::string& warning : layout_.warnings) warn(fmt::format("{}: {}", request.name, warning));
}

std::vector<Selected> Reading::choose_columns() {
  if (layout_.sample.empty()) {
    // If an error cut the sample short, reading the row again throws it, which explains more.
    if (Row row; rows_.next(row, false) != Found::row) throw NoRows();
    throw InvalidInput("the first rows are too long to tell how the table is set out");
  }
  std::vector<Selected> selected = select_columns(layout_, request_->options);
  // Whichever headings they were read from, the columns come out as the model's inputs.
  for (std::size_t i = 0; i < request_->inputs.size() && !request_->options.read_from.empty(); ++i)
    selected[i].spec = request_->inputs[i];
  return selected;
}

void Reading::expect_documents() {
  std::vector<std::size_t> positions;
  bool only_documents = true;
  for (const Selected& column : selected_) {
    if (holds_documents(column.spec)) {
      positions.push_back(column.position);
    } else if (!column.verbatim && column.spec.type != ColumnType::unused) {
      only_documents = false;
    }
  }
  rows_.expect_documents(std::move(positions), only_documents);
}

std::string_view Reading::find_doubt() const {
  if (layout_.sample.size() >= convincing_rows) return {};
  if (!layout_.doubt.empty()) return layout_.doubt;
  const CsvOptions& options = request_->options;
  const bool any_width =
      options.other_numbers || (options.columns.empty() && options.number_columns.value_or(0) == 0);
  const auto is_blank = [](const Tally& cells) { return cells.numbers + cells.texts == 0; };
  if (any_width && std::ranges::any_of(layout_.columns, is_blank))
    return "a column has no values yet to show whether it holds numbers; choose with --columns";
  return {};
}

Table Reading::next(bool may_wait, std::size_t max_rows) {
  ColumnBuilder builder(selected_, row_numbers_.size());
  row_numbers_.clear();
  read_block(builder, may_wait, max_rows);
  return std::move(builder).finish();
}

Table Reading::rest() {
  ColumnBuilder builder(selected_, 0);
  row_numbers_.clear();
  while (read_block(builder, true, block_cells) != Found::end) {
  }
  return std::move(builder).finish();
}

/// Returns `Found::row` if the block is full.
Found Reading::read_block(ColumnBuilder& builder, bool may_wait, std::size_t max_rows) {
  max_rows = std::min(max_rows, ceil_div(block_cells, selected_.size() + 1));
  Row row;
  RowValues values;
  Found found = Found::row;
  std::vector<RowRun> runs;
  const auto append_runs = [&] {
    builder.append(runs);
    runs.clear();
  };
  for (std::size_t count = 0, bytes = 0; count < max_rows && bytes < block_bytes;) {
    RowRun run = ahead_.take(max_rows - count, block_bytes - bytes);
    std::size_t first_number = rows_.splitter().rows_read() + 1 - run.count;
    if (run.count == 0) {
      found = rows_.next(row, may_wait && count == 0);
      if (found != Found::row) break;
      values.clear();
      cells_.read(row, values);
      run = {&values, 0, 1, row.bytes()};
      first_number = row.number();
    }
    runs.push_back(run);
    if (run.values == &values || ahead_.is_used_up()) append_runs();
    row_numbers_.resize(row_numbers_.size() + run.count);
    std::iota(row_numbers_.end() - static_cast<std::ptrdiff_t>(run.count), row_numbers_.end(), first_number);
    count += run.count;
    bytes += run.bytes;
  }
  append_runs();
  const std::uint64_t size = request_->size;
  report_progress(found == Found::end ? size : std::min(window_.position(), size), size);
  return found;
}

InvalidInput Reading::locate(const InvalidCell& error) const {
  if (error.row() >= row_numbers_.size() || error.column() >= selected_.size())
    return InvalidInput(error.what(), {.file = request_->name});
  return InvalidInput(error.problem(), cells_.place(row_numbers_[error.row()], selected_[error.column()]));
}

}  // namespace modelkeep::csv
