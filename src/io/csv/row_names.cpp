#include "io/csv/row_names.h"

#include <algorithm>
#include <string>
#include <unordered_set>

namespace modelkeep::csv {

bool starts_with_row_numbers(std::span<const Row> rows) {
  std::size_t number = 0;
  return std::ranges::all_of(rows, [&](const Row& row) { return row[0] == std::to_string(++number); });
}

// R's names are distinct. They are numbers from 1, or are in quotes, unless the user chose otherwise.
RowNames find_row_names(const Row& header, std::span<const Row> rows, std::size_t width, char separator) {
  if (rows.empty() || std::ranges::any_of(rows, &Row::has_doubtful_escape)) return RowNames::absent;
  std::unordered_set<std::string_view> names;
  if (!std::ranges::all_of(rows, [&](const Row& row) { return names.insert(row[0]).second; }))
    return RowNames::absent;
  const bool counted = starts_with_row_numbers(rows);
  const bool quoted = std::ranges::all_of(rows, [](const Row& row) { return row.is_quoted(0); });
  const bool one_more =
      std::ranges::all_of(rows, [&](const Row& row) { return row.size() == header.size() + 1; });

  // This holds even if the last column is empty throughout, which otherwise reads as a trailing separator.
  if (counted && quoted && one_more) return RowNames::present;
  if (header.size() + 1 == width) {
    // With commas, a row is more often too wide because a decimal comma has split a cell.
    const bool like_r = (quoted && one_more && header.is_quoted(0) && separator != ',') ||
                        (width >= 3 && (counted || separator != ','));
    return like_r ? RowNames::present : RowNames::absent;
  }
  if (one_more) return RowNames::perhaps_with_empty_end;
  const bool hides_gap = (counted || quoted) && !header.has_extra_spaces() && header.size() > 1 &&
                         std::ranges::all_of(rows, &Row::has_extra_spaces);
  return hides_gap && header.size() == width ? RowNames::perhaps_with_hidden_gap : RowNames::absent;
}

}  // namespace modelkeep::csv
