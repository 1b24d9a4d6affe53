// Finds a table's separator. Each one that occurs in the text is tried: the first rows are split at it and
// searched for a header, and the candidate that explains them best wins. Commas and spaces need more care
// than the others, because they also occur inside numbers.

#include "io/csv/table_layout.h"

#include <algorithm>
#include <charconv>
#include <tuple>

#include "core/column_match.h"
#include "io/csv/header_search.h"
#include "io/csv/row_names.h"

namespace modelkeep::csv {
namespace {

/// The better candidate has more of the wanted headings, then any numbers at all, then more rows that fit it.
auto merit(const Candidate& candidate) {
  const TableLayout& layout = candidate.layout;
  const std::size_t width = layout.columns.size();
  const auto fits = [width](const Row& row) { return row.size() >= width && row.extent() <= width; };
  return std::tuple(candidate.names_found, std::ranges::any_of(layout.columns, &Tally::mostly_numbers),
                    std::ranges::count_if(layout.sample, fits) + (layout.header ? 1 : 0));
}

bool only_numbers(const TableLayout& layout) {
  return std::ranges::all_of(layout.columns, &Tally::mostly_numbers);
}

bool wants_several(const CsvOptions& options) {
  return options.number_columns > 1 || options.columns.size() > 1;
}

/// Whether the separator parts most rows.
bool is_divided(const TableLayout& layout) {
  const auto divided = std::ranges::count_if(layout.sample, [](const Row& row) { return row.size() > 1; });
  return layout.sample.empty() ? layout.columns.size() > 1 : 2 * divided >= std::ssize(layout.sample);
}

/// "1,5" on every row is two columns, unless something shows that it is one number.
bool is_one_column_of_numbers(const TableLayout& single, const TableLayout& by_commas,
                              const CsvOptions& options) {
  if (single.columns.size() != 1 || !only_numbers(single) || wants_several(options)) return false;
  if (options.decimal_mark == ',') return true;
  const bool some_whole =
      std::ranges::any_of(by_commas.sample, [](const Row& row) { return row.size() == 1; });
  return single.header ? single.headings[0].find(',') == std::string::npos : some_whole;
}

/// Documents are full of commas and the like. So a character separates only if it also parts the header, or
/// without a known header the first row. R's heading above a column of row names is in quotes.
bool is_punctuation(const Candidate& candidate, const Candidate& single) {
  const TableLayout& whole = candidate.names_found > 0 ? candidate.layout : single.layout;
  if (!whole.header && whole.sample.empty()) return false;
  const Row& top = whole.header ? *whole.header : whole.sample.front();
  return top.size() == 1 && !top.is_quoted(0) && top[0].find(candidate.layout.separator) == std::string::npos;
}

/// R's write.table parts its cells with spaces and puts every heading in quotes.
bool has_quoted_headings(const TableLayout& layout) {
  if (!layout.header || !is_divided(layout)) return false;
  const Row& header = *layout.header;
  for (std::size_t column = 0; column < header.size(); ++column) {
    if (!header.is_quoted(column) || header[column].starts_with('"')) return false;
  }
  // A single heading in quotes could be that of a column of sentences.
  return header.size() > 1 || (layout.columns.size() == 2 && layout.headings[0].empty());
}

/// "100 200" on every row is two columns, or one number with its thousands set apart.
TableLayout by_spaces_or_whole(const Candidate& by_spaces, const Candidate& single,
                               const CsvOptions& options) {
  const TableLayout& parted = by_spaces.layout;
  TableLayout whole = single.layout;
  if (!is_divided(parted)) return whole;
  if (!only_numbers(parted)) return by_spaces.names_found > 1 ? parted : whole;
  if (whole.columns.empty() || !only_numbers(whole)) return parted;
  if (std::ranges::any_of(parted.sample, [](const Row& row) { return row.size() == 1; })) return whole;
  if (whole.columns[0].texts > 0 || wants_several(options) || by_spaces.names_found > single.names_found)
    return parted;
  if (!whole.header || (parted.header && single.names_found == 0) || starts_with_row_numbers(parted.sample)) {
    whole.doubt = "the spaces may part columns or thousands; give --separator";
    whole.warnings.emplace_back(
        "took the spaces in numbers for thousands; give --separator ' ' if they part columns (in C++, the "
        "option `separator`)");
  }
  return whole;
}

}  // namespace

std::optional<std::size_t> as_position(const ColumnSpec& column, std::size_t width) {
  const char* end = column.name.data() + column.name.size();
  std::size_t number = 0;
  const auto [stop, error] = std::from_chars(column.name.data(), end, number);
  if (column.known && column.known->numeric_name == column.name) return std::nullopt;
  if (error != std::errc() || stop != end || number == 0 || number > width) return std::nullopt;
  return number - 1;
}

TableLayout find_layout(TextStart& start, const CsvOptions& options, bool has_documents) {
  const auto read_with = [&](char separator) {
    return find_header(start.first_rows(separator, has_documents), separator, options, has_documents);
  };
  if (options.separator) return read_with(*options.separator).layout;

  const Candidate single = read_with(no_separator);
  std::optional<Candidate> best;
  // In a tie the earlier separator wins, since commas also occur inside cells.
  for (const char separator : {'\t', ';', '|', ','}) {
    if (!start.contains(separator)) continue;
    Candidate candidate = read_with(separator);
    if (!is_divided(candidate.layout) || (has_documents && is_punctuation(candidate, single))) continue;
    if (separator == ',' && is_one_column_of_numbers(single.layout, candidate.layout, options)) continue;
    if (!best || merit(candidate) > merit(*best)) best = std::move(candidate);
  }
  if (!start.contains(' ') || (best && (best->names_found > 0 || !start.contains('"'))))
    return best ? best->layout : single.layout;
  const Candidate by_spaces = read_with(' ');
  if (has_quoted_headings(by_spaces.layout) && (!best || merit(by_spaces) > merit(*best)))
    return by_spaces.layout;
  return best ? best->layout : by_spaces_or_whole(by_spaces, single, options);
}

}  // namespace modelkeep::csv
