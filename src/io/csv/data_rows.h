#pragma once

#include <deque>
#include <streambuf>

#include "io/csv/layout.h"
#include "io/csv/splitter.h"

namespace modelkeep::csv {

/// The rows of a table that are data: not its title, header, comments, or the total and notes below it.
class DataRows {
 public:
  DataRows(std::streambuf& input, const Layout& layout)
      : splitter_(input, layout.separator), layout_(&layout) {}

  /// False at the end. Throws InvalidInput for a row of another width than the table.
  bool next(Row& row);

 private:
  bool next_unheld(Row& row);
  [[nodiscard]] bool is_note(const Row& row) const;
  [[nodiscard]] bool is_total(const Row& row) const;
  void check_width(const Row& row) const;

  Splitter splitter_;
  const Layout* layout_;
  /// Rows that looked like a footer until more data followed them.
  std::deque<Row> held_;
};

}  // namespace modelkeep::csv
