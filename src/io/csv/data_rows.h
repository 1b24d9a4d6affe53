#pragma once

#include <deque>
#include <streambuf>
#include <string>
#include <utility>
#include <vector>

#include "io/csv/splitter.h"
#include "io/csv/table_layout.h"

namespace modelkeep::csv {

/// Gives the rows of a table that are data. It passes over the title, the header, empty rows, comments, and a
/// total or notes at the bottom, and warns once of each sort of row that could have been a record.
class DataRows {
 public:
  /// `name` stands for the input in warnings.
  DataRows(std::streambuf& input, const TableLayout& layout, std::string name)
      : splitter_(input, layout.separator, layout.has_documents), layout_(&layout), name_(std::move(name)) {}

  /// Tells which columns hold documents, and whether nothing else is read. No document is taken for a footer,
  /// and if there are only documents, a row of empty ones is data.
  void expect_documents(std::vector<std::size_t> positions, bool only_documents) {
    documents_ = std::move(positions);
    only_documents_ = only_documents;
  }

  /// False at the end. Throws InvalidInput for a row of another width than the table.
  bool next(Row& row);

 private:
  bool next_with_content(Row& row);
  bool look_past_footer(Row& row);
  void warn_of_skipping(const Row& row);
  [[nodiscard]] bool repeats_header(const Row& row) const;
  [[nodiscard]] bool starts_with_document(const Row& row) const;
  [[nodiscard]] bool is_note(const Row& row) const;
  [[nodiscard]] bool is_total(const Row& row) const;
  void check_width(const Row& row) const;

  Splitter splitter_;
  const TableLayout* layout_;
  std::string name_;
  std::vector<std::size_t> documents_;
  bool only_documents_ = false;
  // Each of these is set when its warning is given.
  bool saw_empty_row_ = false;
  bool saw_commented_row_ = false;
  bool saw_repeated_header_ = false;
  bool totals_are_data_ = false;
  /// Rows that looked like a footer, until more data followed them. They are the next to be given.
  std::deque<Row> held_;
};

}  // namespace modelkeep::csv
