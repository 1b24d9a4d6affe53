// CsvReader puts the parts of this folder together. It finds the table's layout from its first rows
// (table_layout.h) and chooses the columns (selection.h). Then it reads the input again from the top, taking
// the rows that are data (data_rows.h) and turning their cells into numbers (cells.h) or text
// (text_column.h).

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <istream>
#include <limits>
#include <utility>

#include "core/error_place.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "io/csv/cells.h"
#include "io/csv/data_rows.h"
#include "io/csv/selection.h"
#include "io/csv/text_column.h"
#include "io/input_file.h"
#include "modelkeep/csv.h"

namespace modelkeep {
namespace {

constexpr std::size_t block_cells = std::size_t{256} << 10U;
constexpr std::size_t block_bytes = std::size_t{4} << 20U;

std::size_t read_stream(std::istream& input, std::span<std::byte> out) {
  input.read(reinterpret_cast<char*>(out.data()), std::ssize(out));
  if (input.bad()) throw IoError("cannot read", {errno, std::generic_category()}, "");
  return static_cast<std::size_t>(input.gcount());
}

struct ColumnBuilder {
  std::vector<double> numbers;
  std::vector<std::string> texts;
  std::vector<bool> missing;

  Column finish(const ColumnSpec& spec) && {
    if (spec.type != ColumnType::text) return {spec.name, Tensor(std::move(numbers))};
    return {spec.name, Tensor(std::move(texts)), std::move(missing)};
  }
};

}  // namespace

class CsvReader::State {
 public:
  State(const std::filesystem::path& path, const CsvOptions& options)
      : name_(path.string()), work_(options.work) {
    guarded([&] {
      file_.emplace(path);
      start([this](std::span<std::byte> out) { return read_file(out); }, options);
    });
  }
  State(std::istream& input, std::string name, const CsvOptions& options)
      : name_(std::move(name)), work_(options.work) {
    guarded([&] { start([&input](std::span<std::byte> out) { return read_stream(input, out); }, options); });
  }

  Table read(bool everything) {
    std::vector<ColumnBuilder> builders(selected_.size());
    guarded([&] {
      row_numbers_.clear();
      while (read_block(builders) && everything) {
      }
    });
    std::vector<Column> columns;
    for (std::size_t i = 0; i < builders.size(); ++i)
      columns.push_back(std::move(builders[i]).finish(selected_[i].spec));
    return Table(std::move(columns));
  }

  [[nodiscard]] const std::vector<std::string>& headings() const { return layout_.headings; }

  [[nodiscard]] std::size_t input_columns() const { return selected_.size() - copied_columns_; }
  [[nodiscard]] std::size_t copied_columns() const { return copied_columns_; }

  [[nodiscard]] std::optional<std::size_t> position(std::size_t column) const {
    if (column >= selected_.size() || selected_[column].spec.type == ColumnType::unused) return std::nullopt;
    return selected_[column].position;
  }

  [[nodiscard]] InvalidInput locate(const InvalidCell& error) const {
    if (error.row() >= row_numbers_.size() || error.column() >= selected_.size())
      return InvalidInput(error.what(), {.file = name_});
    return InvalidInput(error.problem(), place(row_numbers_[error.row()], selected_[error.column()]));
  }

 private:
  /// Runs `action` under the reader's options, and names the input in any error.
  template <class Action>
  void guarded(const Action& action) {
    const WorkScope scope(work_);
    try {
      action();
    } catch (Error& error) {
      name_file(error, name_);
      throw;
    }
  }

  std::size_t read_file(std::span<std::byte> out) {
    const std::size_t count = file_->read(out);
    bytes_read_ += count;
    return count;
  }

  void start(const csv::ReadBytes& input, const CsvOptions& given) {
    if (given.decimal_mark && given.decimal_mark != '.' && given.decimal_mark != ',')
      throw InvalidInput("the decimal mark must be '.' or ','");
    const CsvOptions options = csv::with_file_names(given);
    csv::TextStart text(input);
    layout_ = csv::find_layout(text, options, std::ranges::any_of(given.columns, holds_documents));
    if (!layout_.refusal.empty()) throw InvalidInput(layout_.refusal);
    replay_ = std::move(text).replay();
    rows_ = std::make_unique<csv::DataRows>(*replay_, layout_, name_);
    if (layout_.sample.empty()) {
      // If an error cut the sample short, reading the row again throws it, which explains more.
      csv::Row row;
      throw InvalidInput(rows_->next(row) ? "the first rows are too long to tell how the table is set out"
                                          : "the table has no rows of data");
    }
    selected_ = csv::select_columns(layout_, options);
    // Whichever headings they were read from, the columns come out as the model's inputs.
    for (std::size_t i = 0; i < given.columns.size() && !given.read_from.empty(); ++i)
      selected_[i].spec = given.columns[i];
    missing_ = csv::MissingSpellings(options.missing);
    for (const csv::Selected& column : selected_) texts_.emplace_back(column.spec.known.get(), missing_);
    copied_columns_ = options.verbatim.size();
    if (layout_.has_documents) expect_documents();
    numbers_ = csv::NumberReader(options.decimal_mark, layout_.separator, missing_);
    find_decimal_mark();
    layout_.sample.clear();
    for (const std::string& warning : layout_.warnings) warn(fmt::format("{}: {}", name_, warning));
  }

  void expect_documents() {
    std::vector<std::size_t> positions;
    bool only_documents = true;
    for (const csv::Selected& column : selected_) {
      if (holds_documents(column.spec)) {
        positions.push_back(column.position);
      } else if (!column.verbatim && column.spec.type != ColumnType::unused) {
        only_documents = false;
      }
    }
    rows_->expect_documents(std::move(positions), only_documents);
  }

  void find_decimal_mark() {
    for (const csv::Row& row : layout_.sample) {
      for (const csv::Selected& column : selected_) {
        if (column.spec.type == ColumnType::number) numbers_.observe(row[column.position]);
      }
    }
    for (const csv::Row& row : layout_.sample) {
      for (std::size_t position = 0; position < std::min(row.size(), layout_.columns.size()); ++position) {
        if (layout_.columns[position].texts == 0) numbers_.observe_unread(row[position]);
      }
    }
  }

  /// Returns whether more rows may follow.
  bool read_block(std::vector<ColumnBuilder>& builders) {
    const std::uint64_t file_size = file_ ? file_->size().value_or(0) : 0;
    csv::Row row;
    for (std::size_t cells = 0, bytes = 0; cells < block_cells && bytes < block_bytes;
         cells += selected_.size() + 1, bytes += row.bytes()) {
      if (!rows_->next(row)) {
        report_progress(file_size, file_size);
        return false;
      }
      row_numbers_.push_back(row.number());
      for (std::size_t i = 0; i < selected_.size(); ++i) {
        try {
          append(row, i, builders[i]);
        } catch (InvalidInput& error) {
          error.relocate(place(row.number(), selected_[i]));
          throw;
        }
      }
    }
    report_progress(std::min(bytes_read_, file_size), file_size);
    return true;
  }

  void append(const csv::Row& row, std::size_t index, ColumnBuilder& builder) {
    const csv::Selected& column = selected_[index];
    const std::string_view cell = row[column.position];
    if (const TimeInput* time = time_of(column.spec)) {
      builder.numbers.push_back(missing_.among_numbers(cell) ? time->of_missing() : time->of_text(cell));
      return;
    }
    if (column.spec.type != ColumnType::text) {
      builder.numbers.push_back(column.spec.type == ColumnType::unused
                                    ? std::numeric_limits<double>::quiet_NaN()
                                    : numbers_.read(cell));
      return;
    }
    if (!is_utf8(cell)) throw InvalidInput(in_quotes(cell) + " is not UTF-8; save the table as CSV in UTF-8");
    const std::optional<std::string_view> text =
        column.verbatim ? cell : texts_[index].read(row, column.position, missing_);
    builder.texts.emplace_back(text.value_or(""));
    builder.missing.push_back(!text);
    if (text && cell == "NA" && !column.verbatim && !holds_documents(column.spec))
      warn_if_missing_in_r(row, column);
    if (text && column.spec.known && text->size() < row.padded(column.position).size())
      warn_of_padding(row, column);
  }

  /// pandas keeps the spaces around a cell, so to the model's source this would have been another category.
  /// Spaces are mere layout if the heading has them too.
  void warn_of_padding(const csv::Row& row, const csv::Selected& column) {
    const auto& header = layout_.header;
    if (!header || header->padded(column.position) != (*header)[column.position] ||
        std::exchange(saw_padding_, true))
      return;
    warn(fmt::format("{}: {}: dropped the spaces around this and other text; put it in quotes to keep them",
                     name_, place(row.number(), column).field));
  }

  /// R puts all text in quotes, and writes a missing value as NA without them.
  void warn_if_missing_in_r(const csv::Row& row, const csv::Selected& column) {
    if (row.is_quoted(column.position) || !layout_.header || !layout_.header->is_quoted(0) ||
        !missing_.in_text("NA") || std::exchange(saw_unquoted_na_, true))
      return;
    warn(fmt::format(
        R"({}: {}: took NA for the model's category; if R wrote it for a missing value, use write.csv with na="")",
        name_, place(row.number(), column).field));
  }

  [[nodiscard]] ErrorPlace place(std::size_t row, const csv::Selected& column) const {
    return {.file = name_,
            .field = fmt::format("row {}, column {}", row, csv::column_label(layout_, column.position))};
  }

  std::string name_;
  WorkOptions work_;
  std::optional<InputFile> file_;
  std::uint64_t bytes_read_ = 0;
  csv::TableLayout layout_;
  std::vector<csv::Selected> selected_;
  std::unique_ptr<csv::Replay> replay_;
  std::unique_ptr<csv::DataRows> rows_;
  csv::MissingSpellings missing_;
  csv::NumberReader numbers_{std::nullopt, csv::no_separator, missing_};
  /// One for each of `selected_`.
  std::vector<csv::TextColumn> texts_;
  std::size_t copied_columns_ = 0;
  bool saw_unquoted_na_ = false;
  bool saw_padding_ = false;
  /// The file's number for each row of the latest block.
  std::vector<std::size_t> row_numbers_;
};

CsvReader::CsvReader(const std::filesystem::path& path, const CsvOptions& options)
    : state_(std::make_unique<State>(path, options)) {}
CsvReader::CsvReader(std::istream& input, std::string name, const CsvOptions& options)
    : state_(std::make_unique<State>(input, std::move(name), options)) {}
CsvReader::~CsvReader() = default;

const std::vector<std::string>& CsvReader::headings() const noexcept { return state_->headings(); }
std::optional<std::size_t> CsvReader::position(std::size_t column) const noexcept {
  return state_->position(column);
}
std::size_t CsvReader::input_columns() const noexcept { return state_->input_columns(); }
std::size_t CsvReader::copied_columns() const noexcept { return state_->copied_columns(); }
Table CsvReader::next() { return state_->read(false); }
Table CsvReader::rest() { return state_->read(true); }
InvalidInput CsvReader::locate(const InvalidCell& error) const { return state_->locate(error); }

Table read_csv(const std::filesystem::path& path, const CsvOptions& options) {
  return CsvReader(path, options).rest();
}

}  // namespace modelkeep
