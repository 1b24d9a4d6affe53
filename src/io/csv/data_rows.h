#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "io/csv/splitter.h"
#include "io/csv/table_layout.h"
#include "io/csv/text_window.h"

namespace modelkeep::csv {

/// What came of asking for a row. `pause` means that no whole row has arrived yet.
enum class Found : std::uint8_t { row, pause, end };

/// Gives the rows of a table that are data. It passes over the title, the header, empty rows, comments, and a
/// total or notes at the bottom, and warns once of each sort of row that could have been a record.
class DataRows {
 public:
  /// `name` stands for the input in warnings.
  DataRows(TextWindow& window, const TableLayout& layout, std::string name)
      : window_(&window),
        splitter_(layout.separator, layout.has_documents),
        layout_(&layout),
        name_(std::move(name)) {}

  /// Tells which columns hold documents, and whether nothing else is read. No document is taken for a footer,
  /// and if there are only documents, a row of empty ones is data.
  void expect_documents(std::vector<std::size_t> positions, bool only_documents) {
    documents_ = std::move(positions);
    only_documents_ = only_documents;
  }

  /// Throws InvalidInput for a row of another width than the table.
  Found next(Row& row, bool may_wait);

  // Other threads split rows ahead of this class, with copies of its splitter. These serve them.
  [[nodiscard]] const Splitter& splitter() const { return splitter_; }
  /// Whether `next` would give this row as it is, with no warning and no effect on later rows.
  [[nodiscard]] bool is_ordinary(const Row& row) const;
  /// Whether the preamble is past and no row is held back, so that ordinary rows may be taken elsewhere.
  [[nodiscard]] bool is_among_records() const {
    return splitter_.rows_read() >= layout_->preamble && footer_.empty() && held_.empty();
  }
  /// Moves past ordinary rows that were taken elsewhere.
  void skip(std::size_t rows, std::size_t bytes) {
    splitter_.skip(rows);
    window_->consume(bytes);
  }

 private:
  Found next_of_any_sort(Row& row, bool may_wait);
  Found next_with_content(Row& row, bool may_wait);
  Found look_past_footer(Row& row, bool may_wait);
  [[nodiscard]] bool looks_like_footer(const Row& row) const;
  [[nodiscard]] bool has_right_width(const Row& row) const;
  void warn_of_skipping(const Row& row);
  [[nodiscard]] bool repeats_header(const Row& row) const;
  [[nodiscard]] bool starts_with_document(const Row& row) const;
  [[nodiscard]] bool is_note(const Row& row) const;
  [[nodiscard]] bool is_total(const Row& row) const;
  void check_width(const Row& row) const;

  TextWindow* window_;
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
  /// Rows that are the footer unless more data follows them.
  std::deque<Row> footer_;
  /// Rows that looked like a footer, until more data followed them. They are the next to be given.
  std::deque<Row> held_;
};

}  // namespace modelkeep::csv
