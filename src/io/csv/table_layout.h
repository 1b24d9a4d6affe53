#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/csv/splitter.h"
#include "io/csv/text_start.h"
#include "modelkeep/csv.h"

namespace modelkeep::csv {

/// How many cells of each sort one column has in the first rows. Empty cells are not counted.
struct Tally {
  std::size_t numbers = 0;
  std::size_t texts = 0;
  std::size_t missing = 0;
  /// How many of the texts are t or f, which may be PostgreSQL's booleans.
  std::size_t truth_letters = 0;

  [[nodiscard]] bool mostly_numbers() const { return numbers > 0 && numbers >= texts; }
};

/// How a table is set out, as far as its first rows show.
struct TableLayout {
  char separator = no_separator;
  std::optional<Row> header = {};
  /// One for each column, empty where there is none.
  std::vector<std::string> headings = {};
  std::vector<Tally> columns = {};
  /// The first rows of data.
  std::vector<Row> sample = {};
  /// Rows up to this number are the title and the header, not data.
  std::size_t preamble = 0;
  /// Guesses that the user should hear of.
  std::vector<std::string> warnings = {};
  /// A guess that rests on the first few rows, and that more rows could overturn, with the way to settle it.
  std::string_view doubt = {};
  /// Whether the header has every name that the caller wants, in a table of several columns.
  bool has_wanted_header = false;
  /// Why the table cannot be read in this layout, if it cannot.
  std::string refusal = {};
  /// Whether a model will read any column as documents, whose cells may look like anything at all.
  bool has_documents = false;
};

/// Finds the separator, the header and where the data begins, unless `options` gives them.
[[nodiscard]] TableLayout find_layout(TextStart& start, const CsvOptions& options, bool has_documents);

/// The column, counted from 0, that a name such as "2" stands for in a table of this width. A model's own
/// name for an input stands for no position.
[[nodiscard]] std::optional<std::size_t> as_position(const ColumnSpec& column, std::size_t width);

}  // namespace modelkeep::csv
