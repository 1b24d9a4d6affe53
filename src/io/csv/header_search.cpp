// Finds where a table's title ends, whether it has a header, and where its data starts.
//
// If the caller wants columns by name, the header is the row that has the most of those names. Otherwise the
// cells' types decide: the data starts at about the first row with a number, and the header is the row of
// text above it. Wherever a row could be read either way, the layout gets a warning, so that no record is
// dropped or added in silence.
//
// `find_layout` calls this once for each separator that the table might have, and keeps the best result. To
// follow the search, start at `HeaderSearch::run`. A title is whatever stands above the header, and is
// skipped. A row is full if it has something in every column. A row has three measures: `size` counts all its
// cells, `extent` those up to the last that is not empty, and `filled` those that are not empty.

#include "io/csv/header_search.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <span>
#include <unordered_set>
#include <utility>

#include "core/column_match.h"
#include "io/csv/cells.h"
#include "io/csv/row_names.h"

namespace modelkeep::csv {
namespace {

using RowSpan = std::span<const Row>;

/// A full row of text this near the top is the header, even if a title above it holds a number.
constexpr std::size_t max_title_rows = 8;

/// Whether a cell of text looks like a number that went wrong, such as "1.5x", "<0.1" or "#DIV/0!".
bool is_spoiled_number(std::string_view cell) {
  return cell.find_first_of("0123456789+-<>") == 0 || (cell.starts_with('#') && cell.ends_with('!'));
}

/// What all the numbers in one row have in common.
struct NumberPattern {
  std::size_t count = 0;
  bool whole = true;
  bool distinct = true;
  bool rising = true;
  bool quoted = true;
};

NumberPattern pattern_of(const Row& row) {
  NumberPattern pattern;
  std::unordered_set<std::string_view> seen;
  double last = 0;
  for (std::size_t column = 0; column < row.size(); ++column) {
    if (!is_number(row[column])) continue;
    double number = 0;
    const char* const end = row[column].data() + row[column].size();
    const bool is_plain =
        std::from_chars(row[column].data(), end, number, std::chars_format::fixed).ptr == end;
    pattern.whole = pattern.whole && is_plain && number == std::floor(number);
    pattern.distinct = seen.insert(row[column]).second && pattern.distinct;
    pattern.rising = pattern.rising && is_plain && (pattern.count == 0 || number > last);
    pattern.quoted = pattern.quoted && row.is_quoted(column);
    last = number;
    ++pattern.count;
  }
  return pattern;
}

/// The table's width: the commonest number of cells in a row, less the cells at the end that are empty in all
/// rows of that size, unless it `keeps_empty_cells`. If two sizes are equally common, the greater width wins.
std::size_t usual_width(RowSpan rows, bool keeps_empty_cells = false) {
  std::map<std::size_t, std::pair<std::size_t, std::size_t>> rows_and_extent_by_size;
  for (const Row& row : rows) {
    if (row.is_comment()) continue;
    auto& [count, extent] = rows_and_extent_by_size[row.size()];
    ++count;
    extent = std::max({extent, keeps_empty_cells ? row.size() : row.extent(), std::size_t{1}});
  }
  std::pair<std::size_t, std::size_t> usual;
  for (const auto& [size, rows_and_extent] : rows_and_extent_by_size)
    usual = std::max(usual, rows_and_extent);
  return usual.second;
}

class HeaderSearch {
 public:
  HeaderSearch(std::vector<Row> rows, char separator, const CsvOptions& options, bool has_documents)
      : options_(&options), missing_(options.missing), rows_(std::move(rows)), width_(usual_width(rows_)) {
    layout_.separator = separator;
    layout_.has_documents = has_documents;
    // NumPy writes its header as a comment, "# a,b". A first comment that does not have a cell for each
    // column is only a remark, and is dropped. Where spaces part the cells, the "#" is one cell more.
    if (!rows_.empty() && rows_[0].is_comment() && rows_[0].extent() != width_ + (separator == ' ' ? 1 : 0))
      rows_.erase(rows_.begin());
  }

  Candidate run() && {
    // `has_header` is optional, so `!= false` means that the caller said yes or said nothing.
    if (options_->has_header != false) find_named_header();
    if (names_found_ == 0) find_start_by_types();
    layout_.sample.assign(rows_.begin() + static_cast<std::ptrdiff_t>(first_data_), rows_.end());
    if (first_data_ > 0) layout_.preamble = rows_[first_data_ - 1].number();
    // Without a header, nothing else would show a last column whose first documents are all empty.
    width_ = usual_width(layout_.sample, layout_.has_documents && !header_);
    if (header_) read_headings(layout_.header.emplace(rows_[*header_]));
    layout_.headings.resize(width_);
    layout_.columns = tally(layout_.sample);
    layout_.has_wanted_header = layout_.has_wanted_header && width_ > 1;
    if (names_found_ == 0 && !options_->has_header) doubt_the_start();
    return {std::move(layout_), names_found_};
  }

 private:
  [[nodiscard]] std::size_t count_of(const Row& row, CellType type) const {
    std::size_t count = 0;
    for (std::size_t column = 0; column < row.size(); ++column)
      count += type_of(row[column], missing_) == type ? 1 : 0;
    return count;
  }

  [[nodiscard]] std::vector<Tally> tally(RowSpan rows) const {
    std::vector<Tally> columns(width_);
    for (const Row& row : rows) {
      for (std::size_t column = 0; column < std::min(width_, row.size()); ++column) {
        if (row[column].empty()) continue;
        const CellType type = type_of(row[column], missing_);
        Tally& counts = columns[column];
        ++(type == CellType::number ? counts.numbers
           : type == CellType::text ? counts.texts
                                    : counts.missing);
        if (type == CellType::text && is_truth_letter(row[column])) ++counts.truth_letters;
      }
    }
    return columns;
  }

  void warn_of_title(std::size_t below) {
    layout_.warnings.push_back(
        fmt::format("took what stands above row {} for a title", rows_[below].number()));
  }

  void warn_of_guess(const Row& row, bool is_header) {
    layout_.warnings.push_back(
        fmt::format("took row {} for {}; give {} if it is not (in C++, the option `has_header`)",
                    row.number(), is_header ? "a header" : "data", is_header ? "--no-header" : "--header"));
  }

  /// Rows with text in them may yet prove to be a title, unless there is a header with numbers below it. And
  /// only the row after a first row of numbers shows whether that is the header.
  void doubt_the_start() {
    const bool has_text =
        std::ranges::any_of(layout_.columns, [](const Tally& cells) { return cells.texts > 0; });
    const bool has_numbers = std::ranges::any_of(layout_.columns, &Tally::mostly_numbers);
    const bool may_be_header =
        !header_ && layout_.sample.size() == 1 &&
        ((width_ > 1 && counts_columns(layout_.sample[0])) || holds_wanted_names(layout_.sample[0]));
    if (!has_numbers || (has_text && !header_) || may_be_header)
      layout_.doubt = "the first rows may be a title, a header or data; give --header or --no-header";
  }

  /// Whether a row is wide enough to be the header, unlike most titles.
  [[nodiscard]] bool spans_table(const Row& row) const {
    // Documents may be empty.
    if (width_ <= 1 || (layout_.has_documents && options_->has_header == false && row.size() >= width_))
      return true;
    // R leaves out the heading of its row names, and pandas leaves that of its index empty.
    if (width_ == 2) return !row[1].empty();
    return row.size() + 1 >= width_ && row.filled() >= 2;
  }

  /// Takes the row with the most wanted names for the header. If no row has any, it changes nothing.
  void find_named_header() {
    std::unordered_set<std::string> wanted;
    for (const ColumnSpec& column : options_->columns) wanted.insert(underscored_heading(column.name));
    // A name that is a number could just as well be a cell of the data.
    std::erase_if(wanted,
                  [this](const std::string& name) { return type_of(name, missing_) != CellType::text; });
    if (wanted.empty()) return;
    // The best row's count of names, and whether it spans the table.
    std::pair<std::size_t, bool> best;
    bool below_headings = false;
    for (std::size_t index = 0; index < rows_.size() && best < std::pair(wanted.size(), true); ++index) {
      const Row& row = rows_[index];
      // Below a full row of text, a row with a number is data, even if another of its cells is a wanted name.
      if (below_headings && count_of(row, CellType::number) > 0) continue;
      below_headings =
          below_headings || (!row.is_comment() && width_ > 1 && count_of(row, CellType::text) >= width_);
      std::unordered_set<std::string> found;
      for (std::size_t column = 0; column < row.size(); ++column) {
        if (std::string name = underscored_heading(row[column]); wanted.contains(name))
          found.insert(std::move(name));
      }
      // A title may be the name of a column too, so of two rows with as many names, the wider one wins.
      const std::pair merit(found.size(), spans_table(row));
      if (found.empty() || merit <= best) continue;
      best = merit;
      header_ = index;
      first_data_ = index + 1;
    }
    names_found_ = best.first;
    const auto is_used = [](const ColumnSpec& column) { return column.type != ColumnType::unused; };
    layout_.has_wanted_header =
        std::cmp_greater_equal(names_found_, std::ranges::count_if(options_->columns, is_used));
    const auto like_data = [this](const Row& row) {
      return !row.is_comment() && row.filled() >= width_ &&
             (width_ > 1 || count_of(row, CellType::number) > 0);
    };
    if (header_ && std::ranges::any_of(RowSpan(rows_).first(*header_), like_data)) warn_of_title(*header_);
  }

  /// The first row that has a number and a cell for each column, or `rows_.size()` if there is none. A number
  /// in a title, such as a year, does not count if a full row of headings follows it.
  [[nodiscard]] std::size_t first_row_of_numbers() const {
    std::size_t first = rows_.size();
    for (std::size_t index = 0; index < rows_.size(); ++index) {
      const Row& row = rows_[index];
      const bool has_number = count_of(row, CellType::number) > 0;
      if (has_number && row.size() >= width_) first = std::min(first, index);
      if (row.filled() < width_) continue;
      if (has_number) break;
      if (index < max_title_rows && count_of(row, CellType::text) >= width_) first = rows_.size();
    }
    return first;
  }

  /// Starts at the first row of numbers, moves up over any rows that are data too, and looks for the header
  /// above them. If there is none, the first row of numbers may itself be the header.
  void find_start_by_types() {
    const std::optional<bool> has_header = options_->has_header;
    first_data_ = first_row_of_numbers();
    // A document may be a number, so a number below the top row does not show where the data starts.
    const bool types_tell = !layout_.has_documents || (width_ > 1 && first_data_ == first_spanning_row());
    if (first_data_ == rows_.size() || !types_tell) {
      find_start_of_text();
    } else {
      const std::vector<Tally> columns = tally(RowSpan(rows_).subspan(first_data_));
      while (first_data_ > 0 && (could_be_data(first_data_ - 1, columns) ||
                                 (has_header == false && spans_table(rows_[first_data_ - 1])))) {
        --first_data_;
      }
      if (has_header != false) find_header_above_data();
      if (header_ && !has_header && is_spoiled_data(rows_[*header_], columns))
        warn_of_guess(rows_[*header_], true);
      if (!header_ && (has_header ? *has_header : starts_with_numbers_as_headings())) header_ = first_data_++;
    }
    const std::size_t first = header_.value_or(first_data_);
    if (first > 0 && first < rows_.size() && !rows_[first - 1].is_comment()) warn_of_title(first);
  }

  /// In a table with no number at all, nothing tells a header from a record. So unless the caller says which
  /// it is, the first row that spans the table is taken for the header, with a warning.
  void find_start_of_text() {
    first_data_ = first_spanning_row();
    if (options_->has_header == false || first_data_ == rows_.size()) return;
    header_ = first_data_++;
    if (!options_->has_header) warn_of_guess(rows_[*header_], true);
  }

  [[nodiscard]] std::size_t first_spanning_row() const {
    const auto first = std::ranges::find_if(rows_, [this](const Row& row) { return spans_table(row); });
    return static_cast<std::size_t>(first - rows_.begin());
  }

  /// Whether a supposed header could be a record, with a spoiled number in every column of numbers.
  [[nodiscard]] bool is_spoiled_data(const Row& row, const std::vector<Tally>& columns) const {
    for (std::size_t column = 0; column < width_; ++column) {
      if (columns[column].mostly_numbers() && !is_spoiled_number(row[column])) return false;
    }
    return true;
  }

  /// A row with no number is still data if its numbers are missing, or it has a date where the next row does.
  [[nodiscard]] bool could_be_data(std::size_t index, const std::vector<Tally>& columns) const {
    const Row& row = rows_[index];
    if (row.size() < width_) return false;
    const auto like_a_date = [](std::string_view cell) { return cell.find_first_of("0123456789") == 0; };
    bool has_heading = false;
    for (std::size_t column = 0; column < width_; ++column) {
      if (columns[column].mostly_numbers()) {
        has_heading = has_heading || type_of(row[column], missing_) == CellType::text;
      } else if (like_a_date(row[column]) && like_a_date(rows_[index + 1][column]) &&
                 row.filled() == width_) {
        return true;
      }
    }
    return !has_heading;
  }

  /// If several full rows of text stand above the data, the first is the header. The others are then read as
  /// data and refused, so that a record with a bad cell is never dropped as a heading.
  void find_header_above_data() {
    std::size_t below = first_data_;
    while (below > 0 && !spans_table(rows_[below - 1])) --below;
    if (below == 0) return;
    std::size_t header = below - 1;
    const auto is_full = [this](const Row& row) {
      return row.extent() == width_ && row.filled() + (row[0].empty() ? 1 : 0) == width_;
    };
    while (header > 0 && rows_[header - 1].number() + 1 == rows_[header].number() &&
           is_full(rows_[header - 1]) && !rows_[header - 1].is_comment())
      --header;
    header_ = header;
    first_data_ = header + 1;
  }

  /// A first row of numbers is data, unless they are the wanted names or pandas' default 0, 1, 2 and so on.
  bool starts_with_numbers_as_headings() {
    if (first_data_ + 1 == rows_.size()) return false;
    const Row& row = rows_[first_data_];
    const bool counts = counts_columns(row);
    if (counts && row[0].empty()) return width_ > 1;
    const bool decimals_follow =
        rows_[first_data_ + 1][width_ - 1].find_first_of(".,") != std::string_view::npos;
    const bool is_header = holds_wanted_names(row) || (counts && decimals_follow && width_ >= 3);
    if (is_header || could_be_labels(row, rows_[first_data_ + 1])) warn_of_guess(row, is_header);
    return is_header;
  }

  /// Whether the row's numbers could label the columns. Years are whole and distinct, and wavelengths rise.
  /// Other labels show only by differing in form from the `next` row.
  [[nodiscard]] static bool could_be_labels(const Row& row, const Row& next) {
    const NumberPattern own = pattern_of(row);
    const NumberPattern below = pattern_of(next);
    return own.count > 0 && ((own.whole && (own.distinct || !below.whole)) || (own.quoted && !below.quoted) ||
                             (own.rising && own.count >= 3 && !below.rising));
  }

  /// Whether the row reads 0, 1, 2 and so on, perhaps after the empty heading of an index.
  [[nodiscard]] bool counts_columns(const Row& row) const {
    const std::size_t index_columns = row[0].empty() ? 1 : 0;
    for (std::size_t column = index_columns; column < width_; ++column) {
      if (row[column] != std::to_string(column - index_columns)) return false;
    }
    return true;
  }

  /// Whether the row has every wanted name, and those are not simply positions.
  [[nodiscard]] bool holds_wanted_names(const Row& row) const {
    if (!has_names(options_->columns)) return false;
    std::vector<std::string> cells;
    for (std::size_t column = 0; column < row.size(); ++column) cells.emplace_back(row[column]);
    ColumnFinder finder(cells, options_->columns);
    const auto is_there = [&](const ColumnSpec& spec) {
      return spec.type == ColumnType::unused || !finder.find(spec.name).empty();
    };
    const auto is_position = [this](const ColumnSpec& spec) {
      return spec.type == ColumnType::unused || as_position(spec, width_);
    };
    return std::ranges::all_of(options_->columns, is_there) &&
           !std::ranges::all_of(options_->columns, is_position);
  }

  /// Gives each column its heading, allowing for R's row names and NumPy's "#", and settles the width.
  void read_headings(const Row& header) {
    const RowNames found = find_row_names(header, layout_.sample, width_, layout_.separator);
    const bool row_names = found == RowNames::present;
    if (found != RowNames::absent && !(row_names && layout_.sample[0].is_quoted(0)))
      layout_.doubt = "the rows have a cell more than the header; give each column a heading";
    if (row_names) {
      layout_.headings.emplace_back();
      layout_.warnings.emplace_back(
          "each row has one cell more than the header, so took its first for a row name, as R writes them; "
          "if the extra cell is another, give it a heading");
    } else if (found == RowNames::perhaps_with_empty_end) {
      layout_.warnings.emplace_back(
          "each row ends in an empty cell that the header lacks, so left that out; if the rows start with "
          "R's row names instead, save the table with write.csv");
    } else if (found == RowNames::perhaps_with_hidden_gap) {
      layout_.refusal =
          "cannot tell whether the extra spaces in each row hide an empty cell, as they do after R's row "
          "names; write NA for a missing value, or part the columns with commas";
    }
    // NumPy writes its header as a comment.
    const std::size_t first = layout_.separator == ' ' && header[0] == "#" ? 1 : 0;
    for (std::size_t column = first; column < header.size(); ++column)
      layout_.headings.emplace_back(header[column]);
    // The table is never wider than its header. Wider rows are refused as they are read.
    const std::size_t headed = header.extent() + (row_names ? 1 : 0) - first;
    width_ = std::max(headed, std::min(width_, layout_.headings.size()));
  }

  const CsvOptions* options_;
  MissingSpellings missing_;
  std::vector<Row> rows_;
  std::size_t width_;
  /// These two are positions in `rows_`.
  std::optional<std::size_t> header_;
  std::size_t first_data_ = 0;
  std::size_t names_found_ = 0;
  TableLayout layout_;
};

}  // namespace

Candidate find_header(std::vector<Row> rows, char separator, const CsvOptions& options, bool has_documents) {
  return HeaderSearch(std::move(rows), separator, options, has_documents).run();
}

}  // namespace modelkeep::csv
