#pragma once

#include <cstddef>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/csv/splitter.h"
#include "modelkeep/csv.h"

namespace modelkeep::csv {

/// What the first rows hold in one column.
struct Tally {
  std::size_t numbers = 0;
  std::size_t texts = 0;
  std::size_t missing = 0;

  [[nodiscard]] bool mostly_numbers() const { return numbers > 0 && numbers >= texts; }
};

/// How a table is set out, as far as its first rows show.
struct Layout {
  char separator = no_separator;
  std::optional<Row> header = {};
  /// One for each column, empty where there is none.
  std::vector<std::string> headings = {};
  std::vector<Tally> columns = {};
  /// The first rows of data.
  std::vector<Row> sample = {};
  /// Rows up to this number are not data.
  std::size_t preamble = 0;
  /// Guesses that the user should hear of.
  std::vector<std::string> warnings = {};
};

/// The start of the input without its byte order mark: enough rows for `find_layout`.
[[nodiscard]] std::string read_start(std::istream& input);

/// Finds the separator, the header and where the data begins. `whole` says that nothing follows `start`.
[[nodiscard]] Layout find_layout(const std::string& start, bool whole, const CsvOptions& options);

/// The column, counted from 0, that a name such as "2" stands for in a table of this width.
[[nodiscard]] std::optional<std::size_t> as_position(std::string_view name, std::size_t width);

/// A heading as it is compared when no heading matches exactly: letter case and padding do not count.
[[nodiscard]] std::string loose_heading(std::string_view heading);

}  // namespace modelkeep::csv
