#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <limits>

#include "core/error_place.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "io/csv/cells.h"
#include "io/csv/data_rows.h"
#include "io/csv/selection.h"
#include "modelkeep/csv.h"

namespace modelkeep {
namespace {

constexpr std::size_t block_cells = std::size_t{256} << 10U;
constexpr std::size_t block_bytes = std::size_t{4} << 20U;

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
      : name_(path.string()), work_(options.work), file_(path, std::ios::binary) {
    if (!file_) throw IoError("cannot open", {errno, std::generic_category()}, name_);
    std::error_code unknown;
    if (const auto size = std::filesystem::file_size(path, unknown); !unknown) file_size_ = size;
    guarded([&] { start(file_, options); });
  }
  State(std::istream& input, std::string name, const CsvOptions& options)
      : name_(std::move(name)), work_(options.work) {
    guarded([&] { start(input, options); });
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

  void start(std::istream& input, const CsvOptions& options) {
    if (options.decimal_mark && options.decimal_mark != '.' && options.decimal_mark != ',')
      throw InvalidInput("the decimal mark must be '.' or ','");
    std::string text = csv::read_start(input);
    layout_ = csv::find_layout(text, input.eof(), options);
    replay_ = std::make_unique<csv::Replay>(std::move(text), &input);
    rows_ = std::make_unique<csv::DataRows>(*replay_, layout_, name_);
    if (layout_.sample.empty()) {
      // Whatever cut the sample short is the better message.
      csv::Row row;
      throw InvalidInput(rows_->next(row) ? "the first rows are too long to tell how the table is set out"
                                          : "the table has no rows of data");
    }
    selected_ = csv::select_columns(layout_, options);
    numbers_ = csv::NumberReader(options.decimal_mark, layout_.separator);
    find_decimal_mark();
    layout_.sample.clear();
    for (const std::string& warning : layout_.warnings) warn(fmt::format("{}: {}", name_, warning));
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
    csv::Row row;
    for (std::size_t cells = 0, bytes = 0; cells < block_cells && bytes < block_bytes;
         cells += selected_.size() + 1, bytes += row.bytes()) {
      if (!rows_->next(row)) {
        report_progress(file_size_, file_size_);
        return false;
      }
      row_numbers_.push_back(row.number());
      for (std::size_t i = 0; i < selected_.size(); ++i) {
        try {
          append(row[selected_[i].position], selected_[i], builders[i]);
        } catch (InvalidInput& error) {
          error.relocate(place(row.number(), selected_[i]));
          throw;
        }
      }
    }
    report_progress(file_size_ > 0 && file_.good() ? static_cast<std::uint64_t>(file_.tellg()) : file_size_,
                    file_size_);
    return true;
  }

  void append(std::string_view cell, const csv::Selected& column, ColumnBuilder& builder) {
    if (column.spec.type != ColumnType::text) {
      builder.numbers.push_back(column.spec.type == ColumnType::unused
                                    ? std::numeric_limits<double>::quiet_NaN()
                                    : numbers_.read(cell));
      return;
    }
    if (!is_utf8(cell)) throw InvalidInput(in_quotes(cell) + " is not UTF-8; save the table as CSV in UTF-8");
    const bool missing = !column.verbatim && csv::is_missing_text(cell);
    builder.texts.emplace_back(missing ? "" : cell);
    builder.missing.push_back(missing);
  }

  [[nodiscard]] ErrorPlace place(std::size_t row, const csv::Selected& column) const {
    return {.file = name_,
            .field = fmt::format("row {}, column {}", row, csv::column_label(layout_, column.position))};
  }

  std::string name_;
  WorkOptions work_;
  std::ifstream file_;
  std::uint64_t file_size_ = 0;
  csv::Layout layout_;
  std::vector<csv::Selected> selected_;
  std::unique_ptr<csv::Replay> replay_;
  std::unique_ptr<csv::DataRows> rows_;
  csv::NumberReader numbers_{std::nullopt, csv::no_separator};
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
Table CsvReader::next() { return state_->read(false); }
Table CsvReader::rest() { return state_->read(true); }
InvalidInput CsvReader::locate(const InvalidCell& error) const { return state_->locate(error); }

Table read_csv(const std::filesystem::path& path, const CsvOptions& options) {
  return CsvReader(path, options).rest();
}

}  // namespace modelkeep
