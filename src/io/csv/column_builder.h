#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "io/csv/rows_ahead.h"
#include "io/csv/selection.h"
#include "modelkeep/table.h"

namespace modelkeep::csv {

/// Gathers rows into the columns of a Table.
class ColumnBuilder {
 public:
  /// `selected` must outlive this. It makes room for `expected_rows`, but takes any number.
  ColumnBuilder(const std::vector<Selected>& selected, std::size_t expected_rows);

  /// Threads share the work, so many runs at once are quicker than one at a time.
  void append(std::span<const RowRun> runs);
  [[nodiscard]] Table finish() &&;

 private:
  /// Each is filled by one thread, so no two may share a line of the cache.
  struct alignas(128) Texts {
    std::vector<std::string> texts;
    std::vector<bool> missing;
  };

  void put_numbers(const RowRun& run, std::size_t first_row);
  void append_texts(std::size_t column, const RowRun& run);

  const std::vector<Selected>* selected_;
  std::size_t rows_ = 0;
  std::vector<std::vector<double>> numbers_;
  std::vector<Texts> texts_;
};

}  // namespace modelkeep::csv
