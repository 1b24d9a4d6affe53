#pragma once

#include <deque>
#include <streambuf>
#include <string>
#include <utility>

#include "io/csv/layout.h"
#include "io/csv/splitter.h"

namespace modelkeep::csv {

/// The rows of a table that are data: not its title, header, comments, or the total and notes below it.
class DataRows {
 public:
  /// `name` stands for the input in warnings.
  DataRows(std::streambuf& input, const Layout& layout, std::string name)
      : splitter_(input, layout.separator), layout_(&layout), name_(std::move(name)), begun_(layout.header) {}

  /// False at the end. Throws InvalidInput for a row of another width than the table.
  bool next(Row& row);

 private:
  bool next_unheld(Row& row);
  bool hold_footer(Row& row);
  [[nodiscard]] bool repeats_header(const Row& row) const;
  [[nodiscard]] bool is_note(const Row& row) const;
  [[nodiscard]] bool is_total(const Row& row) const;
  void check_width(const Row& row) const;

  Splitter splitter_;
  const Layout* layout_;
  std::string name_;
  /// Whether the header or a row of data has passed.
  bool begun_;
  // Each of these is told of once.
  bool saw_empty_row_ = false;
  bool saw_commented_row_ = false;
  bool totals_are_data_ = false;
  /// Rows that looked like a footer until more data followed them.
  std::deque<Row> held_;
};

}  // namespace modelkeep::csv
