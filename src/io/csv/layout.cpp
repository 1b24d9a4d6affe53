#include "io/csv/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <istream>
#include <map>
#include <span>
#include <tuple>
#include <unordered_set>

#include "core/text.h"
#include "io/csv/cells.h"

namespace modelkeep::csv {
namespace {

constexpr std::size_t sample_rows = 1000;
constexpr std::size_t sample_cells = 100'000;
/// Even the widest table is sampled this far, to get past a title and the header.
constexpr std::size_t fewest_sample_rows = 8;

using Rows = std::span<const Row>;

std::size_t count_of(const Row& row, CellType type) {
  std::size_t count = 0;
  for (std::size_t column = 0; column < row.size(); ++column) count += type_of(row[column]) == type ? 1 : 0;
  return count;
}

/// Of the comments it keeps only the last above all other rows, which is where NumPy writes its header.
std::vector<Row> split_start(const std::string& start, bool whole, char separator) {
  Replay replay(start, nullptr);
  Splitter splitter(replay, separator);
  std::vector<Row> rows;
  std::size_t cells = 0;
  try {
    for (Row row; splitter.next(row);) {
      if (!whole && replay.in_avail() <= 0) break;
      if (row.is_comment()) {
        if (cells == 0) rows.assign(count_of(row, CellType::number) == 0 ? 1 : 0, row);
        continue;
      }
      cells += row.size();
      rows.push_back(row);
      if (rows.size() == sample_rows || (cells > sample_cells && rows.size() >= fewest_sample_rows)) break;
    }
  } catch (const InvalidInput&) {  // NOLINT(bugprone-empty-catch): reading the table proper reports it
  }
  return rows;
}

/// Whether its numbers could be headings, such as years or wavelengths.
bool has_rising_whole_numbers(const Row& row) {
  std::string_view last;
  std::size_t count = 0;
  for (std::size_t column = 0; column < row.size(); ++column) {
    const std::string_view cell = row[column];
    if (type_of(cell) != CellType::number) continue;
    if (cell.find_first_not_of("0123456789") != std::string_view::npos ||
        std::pair(cell.size(), cell) <= std::pair(last.size(), last))
      return false;
    last = cell;
    ++count;
  }
  return count > 1 || last.size() == 4;
}

/// Text such as "1.5x", "<0.1" or "#DIV/0!".
bool is_spoiled_number(std::string_view cell) {
  return cell.find_first_of("0123456789+-<>") == 0 || (cell.starts_with('#') && cell.ends_with('!'));
}

/// The columns that most rows have, less those at the end that are always empty.
std::size_t usual_width(Rows rows) {
  std::map<std::size_t, std::pair<std::size_t, std::size_t>> rows_and_extent_by_size;
  for (const Row& row : rows) {
    if (row.is_comment()) continue;
    auto& [count, extent] = rows_and_extent_by_size[row.size()];
    ++count;
    extent = std::max({extent, row.extent(), std::size_t{1}});
  }
  std::pair<std::size_t, std::size_t> usual;
  for (const auto& [size, rows_and_extent] : rows_and_extent_by_size)
    usual = std::max(usual, rows_and_extent);
  return usual.second;
}

std::vector<Tally> tally(Rows rows, std::size_t width) {
  std::vector<Tally> columns(width);
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < std::min(width, row.size()); ++column) {
      if (row[column].empty()) continue;
      const CellType type = type_of(row[column]);
      Tally& counts = columns[column];
      ++(type == CellType::number ? counts.numbers : type == CellType::text ? counts.texts : counts.missing);
    }
  }
  return columns;
}

/// The rows of one reading of the file, and what they say about where its table starts.
class Candidate {
 public:
  Candidate(std::vector<Row> rows, char separator, const CsvOptions& options)
      : rows_(std::move(rows)), width_(usual_width(rows_)) {
    layout_.separator = separator;
    if (!rows_.empty() && rows_[0].is_comment() && rows_[0].extent() != width_ + (separator == ' ' ? 1 : 0))
      rows_.erase(rows_.begin());
    if (options.has_header != false) find_named_header(options);
    if (names_found_ == 0) find_start_by_types(options);
    describe();
  }

  /// The better reading has more of the wanted headings, then numbers at all, then more rows that agree.
  [[nodiscard]] auto merit() const {
    const auto fits = [this](const Row& row) { return row.size() >= width_ && row.extent() <= width_; };
    const bool has_numbers = std::ranges::any_of(layout_.columns, &Tally::mostly_numbers);
    return std::tuple(names_found_, has_numbers,
                      std::ranges::count_if(layout_.sample, fits) + (header_ ? 1 : 0));
  }
  [[nodiscard]] std::size_t names_found() const { return names_found_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }

 private:
  void find_named_header(const CsvOptions& options) {
    std::unordered_set<std::string> wanted;
    for (const ColumnSpec& column : options.columns) wanted.insert(loose_heading(column.name));
    // A heading that is a number could be a position, or a cell of the data.
    std::erase_if(wanted, [](const std::string& name) { return type_of(name) != CellType::text; });
    if (wanted.empty()) return;
    std::pair<std::size_t, bool> best;
    bool below_headings = false;
    for (std::size_t index = 0; index < rows_.size() && best < std::pair(wanted.size(), true); ++index) {
      const Row& row = rows_[index];
      // There a row with a number is data, even if one of its labels is a wanted name.
      if (below_headings && count_of(row, CellType::number) > 0) continue;
      below_headings =
          below_headings || (!row.is_comment() && width_ > 1 && count_of(row, CellType::text) >= width_);
      std::unordered_set<std::string> found;
      for (std::size_t column = 0; column < row.size(); ++column) {
        if (std::string name = loose_heading(row[column]); wanted.contains(name))
          found.insert(std::move(name));
      }
      // A title may be the name of a column too, but it does not span the table.
      const std::pair merit(found.size(), spans_table(row));
      if (found.empty() || merit <= best) continue;
      best = merit;
      header_ = index;
      first_data_ = index + 1;
    }
    names_found_ = best.first;
    const auto like_data = [this](const Row& row) {
      return row.filled() >= width_ && count_of(row, CellType::number) > 0;
    };
    if (header_ && std::ranges::any_of(Rows(rows_).first(*header_), like_data)) tell_of_title(*header_);
  }

  void tell_of_title(std::size_t below) {
    layout_.warnings.push_back(
        fmt::format("took what stands above row {} for a title", rows_[below].number()));
  }

  void tell_of_guess(const Row& row, bool is_header) {
    layout_.warnings.push_back(fmt::format("took row {} for {}; give {} if it is not", row.number(),
                                           is_header ? "a header" : "data",
                                           is_header ? "--no-header" : "--header"));
  }

  [[nodiscard]] bool spans_table(const Row& row) const {
    if (width_ <= 1) return true;
    // R leaves out the heading of its row names, and pandas leaves that of its index empty.
    if (width_ == 2) return !row[1].empty();
    return row.size() + 1 >= width_ && row.filled() >= 2;
  }

  /// The first row with a number, unless it is one of a few short ones above a full row of headings.
  [[nodiscard]] std::size_t first_row_of_numbers() const {
    std::size_t first = rows_.size();
    for (std::size_t index = 0; index < rows_.size(); ++index) {
      const Row& row = rows_[index];
      const bool has_number = count_of(row, CellType::number) > 0;
      if (has_number && row.size() >= width_) first = std::min(first, index);
      if (row.filled() < width_) continue;
      if (has_number) break;
      if (index < fewest_sample_rows && count_of(row, CellType::text) >= width_) first = rows_.size();
    }
    return first;
  }

  void find_start_by_types(const CsvOptions& options) {
    const std::optional<bool> has_header = options.has_header;
    first_data_ = first_row_of_numbers();
    if (first_data_ == rows_.size()) {
      const auto first = std::ranges::find_if(rows_, [this](const Row& row) { return spans_table(row); });
      first_data_ = static_cast<std::size_t>(first - rows_.begin());
      if (has_header != false && first_data_ < rows_.size()) header_ = first_data_++;
      return;
    }
    const std::vector<Tally> columns = tally(Rows(rows_).subspan(first_data_), width_);
    while (first_data_ > 0 && (could_be_data(first_data_ - 1, columns) ||
                               (has_header == false && spans_table(rows_[first_data_ - 1])))) {
      --first_data_;
    }
    if (has_header != false) find_header_above_data();
    if (header_ && !has_header && is_spoiled_data(rows_[*header_], columns))
      tell_of_guess(rows_[*header_], true);
    if (!header_ && (has_header ? *has_header : starts_with_numbers_as_headings(options.columns)))
      header_ = first_data_++;
    const std::size_t first = header_.value_or(first_data_);
    if (first > 0 && !rows_[first - 1].is_comment()) tell_of_title(first);
  }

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
        has_heading = has_heading || type_of(row[column]) == CellType::text;
      } else if (like_a_date(row[column]) && like_a_date(rows_[index + 1][column]) &&
                 row.filled() == width_) {
        return true;
      }
    }
    return !has_heading;
  }

  /// Of several full rows of text the first is the header, so that a bad cell is never dropped as a heading.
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

  /// A first row of numbers is data, unless they are the wanted names or pandas' 0, 1, 2 and so on.
  bool starts_with_numbers_as_headings(const std::vector<ColumnSpec>& wanted) {
    if (first_data_ + 1 == rows_.size()) return false;
    const Row& row = rows_[first_data_];
    const Row& next = rows_[first_data_ + 1];
    const bool counts = counts_columns(row);
    if (counts && row[0].empty()) return true;
    const bool decimals_follow = next[width_ - 1].find_first_of(".,") != std::string_view::npos;
    const bool is_header = holds_names(row, wanted) || (counts && decimals_follow && width_ >= 3);
    if (is_header || counts || stands_out(row, next)) tell_of_guess(row, is_header);
    return is_header;
  }

  /// Whether this row looks like numbered headings, and the rows below look otherwise.
  [[nodiscard]] bool stands_out(const Row& row, const Row& next) const {
    return has_rising_whole_numbers(row) &&
           (row[width_ - 1].size() > next[width_ - 1].size() ||
            !std::ranges::all_of(Rows(rows_).subspan(first_data_), has_rising_whole_numbers));
  }

  [[nodiscard]] bool counts_columns(const Row& row) const {
    const std::size_t index_columns = row[0].empty() ? 1 : 0;
    for (std::size_t column = index_columns; column < width_; ++column) {
      if (row[column] != std::to_string(column - index_columns)) return false;
    }
    return true;
  }

  /// Whether the row has every wanted name, and they are not simply positions.
  [[nodiscard]] bool holds_names(const Row& row, const std::vector<ColumnSpec>& wanted) const {
    std::unordered_set<std::string_view> cells;
    for (std::size_t column = 0; column < row.size(); ++column) cells.insert(row[column]);
    const auto is_there = [&](const ColumnSpec& spec) {
      return spec.type == ColumnType::unused || (!spec.name.empty() && cells.contains(spec.name));
    };
    const auto is_position = [this](const ColumnSpec& spec) {
      return spec.type == ColumnType::unused || as_position(spec.name, width_);
    };
    return std::ranges::all_of(wanted, is_there) && !std::ranges::all_of(wanted, is_position);
  }

  void describe() {
    layout_.sample.assign(rows_.begin() + static_cast<std::ptrdiff_t>(first_data_), rows_.end());
    if (first_data_ > 0) layout_.preamble = rows_[first_data_ - 1].number();
    width_ = usual_width(layout_.sample);
    if (header_) read_headings(layout_.header.emplace(rows_[*header_]));
    layout_.headings.resize(width_);
    layout_.columns = tally(layout_.sample, width_);
  }

  void read_headings(const Row& header) {
    const bool row_names =
        width_ >= 3 && header.size() + 1 == width_ && (layout_.separator != ',' || names_rows());
    if (row_names) layout_.headings.emplace_back();
    // NumPy writes its header as a comment.
    const std::size_t first = layout_.separator == ' ' && header[0] == "#" ? 1 : 0;
    for (std::size_t column = first; column < header.size(); ++column)
      layout_.headings.emplace_back(header[column]);
    // Rows wider than the header are refused as they come: a decimal comma may have split a cell.
    const std::size_t headed = header.extent() + (row_names ? 1 : 0) - first;
    width_ = std::max(headed, std::min(width_, layout_.headings.size()));
  }

  /// Whether the first column counts the rows, as R's row names do.
  [[nodiscard]] bool names_rows() const {
    std::size_t number = 0;
    return std::ranges::all_of(layout_.sample,
                               [&](const Row& row) { return row[0] == std::to_string(++number); });
  }

  std::vector<Row> rows_;
  std::size_t width_;
  std::optional<std::size_t> header_;
  std::size_t first_data_ = 0;
  std::size_t names_found_ = 0;
  Layout layout_;
};

bool only_numbers(const Layout& layout) {
  return std::ranges::all_of(layout.columns, [](const Tally& column) { return column.mostly_numbers(); });
}

bool wants_several(const CsvOptions& options) {
  return options.number_columns > 1 || options.columns.size() > 1;
}

/// Whether the separator parts most rows.
bool is_divided(const Layout& layout) {
  const auto divided = std::ranges::count_if(layout.sample, [](const Row& row) { return row.size() > 1; });
  return layout.sample.empty() ? layout.columns.size() > 1 : 2 * divided >= std::ssize(layout.sample);
}

/// "1,5" on every row is two columns, unless something shows that it is one number.
bool is_one_column_of_numbers(const Layout& single, const Layout& by_commas, const CsvOptions& options) {
  if (single.columns.size() != 1 || !only_numbers(single) || wants_several(options)) return false;
  if (options.decimal_mark == ',') return true;
  const bool some_whole =
      std::ranges::any_of(by_commas.sample, [](const Row& row) { return row.size() == 1; });
  return single.header ? single.headings[0].find(',') == std::string::npos : some_whole;
}

/// "100 200" on every row is two columns, or one number with its thousands set apart.
Layout by_spaces_or_whole(const Candidate& by_spaces, const Candidate& single, const CsvOptions& options) {
  const Layout& parted = by_spaces.layout();
  Layout whole = single.layout();
  if (!is_divided(parted) || !only_numbers(parted)) return whole;
  if (whole.columns.empty() || !only_numbers(whole)) return parted;
  if (std::ranges::any_of(parted.sample, [](const Row& row) { return row.size() == 1; })) return whole;
  if (whole.columns[0].texts > 0 || wants_several(options) || by_spaces.names_found() > single.names_found())
    return parted;
  if (!whole.header || (parted.header && single.names_found() == 0))
    whole.warnings.emplace_back(
        "took the spaces in numbers for thousands; give --separator ' ' if they part columns");
  return whole;
}

}  // namespace

std::optional<std::size_t> as_position(std::string_view name, std::size_t width) {
  std::size_t number = 0;
  const auto [stop, error] = std::from_chars(name.data(), name.data() + name.size(), number);
  if (error != std::errc() || stop != name.data() + name.size() || number == 0 || number > width)
    return std::nullopt;
  return number - 1;
}

std::string loose_heading(std::string_view heading) {
  heading.remove_prefix(std::min(heading.find_first_not_of("# \t"), heading.size()));
  return ascii_lower(heading.substr(0, heading.find_last_not_of(" \t") + 1));
}

std::string read_start(std::istream& input) {
  std::string start;
  const auto has_enough_rows = [&start] {
    return static_cast<std::size_t>(std::ranges::count_if(
               start, [](char byte) { return byte == '\n' || byte == '\r'; })) > 4 * fewest_sample_rows;
  };
  for (std::size_t step = std::size_t{256} << 10U; start.size() <= max_row_bytes && !has_enough_rows();
       step = start.size()) {
    if (!append_from(input, step, start)) break;
  }
  if (start.starts_with("PK\x03\x04"))
    throw InvalidInput("this is a workbook or a zip archive; save the table as CSV");
  if (start.find('\0') != std::string::npos)
    throw InvalidInput("this is not UTF-8 text (UTF-16, or binary); save the table as CSV in UTF-8");
  if (constexpr std::string_view mark = "\ufeff"; start.starts_with(mark)) start.erase(0, mark.size());
  return start;
}

Layout find_layout(const std::string& start, bool whole, const CsvOptions& options) {
  const auto read_with = [&](char separator) {
    return Candidate(split_start(start, whole, separator), separator, options);
  };
  if (options.separator) return read_with(*options.separator).layout();

  const Candidate single = read_with(no_separator);
  std::optional<Candidate> best;
  // In a tie the earlier wins: commas also occur inside cells.
  for (const char separator : {'\t', ';', '|', ','}) {
    if (start.find(separator) == std::string::npos) continue;
    Candidate candidate = read_with(separator);
    if (!is_divided(candidate.layout())) continue;
    if (separator == ',' && is_one_column_of_numbers(single.layout(), candidate.layout(), options)) continue;
    if (!best || candidate.merit() > best->merit()) best = std::move(candidate);
  }
  if (best) return best->layout();
  if (start.find(' ') == std::string::npos) return single.layout();
  return by_spaces_or_whole(read_with(' '), single, options);
}

}  // namespace modelkeep::csv
