#pragma once

#include <cstddef>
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

  void append(const RowRun& run);
  [[nodiscard]] Table finish() &&;

 private:
  struct Texts {
    std::vector<std::string> texts;
    std::vector<bool> missing;
  };

  const std::vector<Selected>* selected_;
  std::size_t rows_ = 0;
  std::vector<std::vector<double>> numbers_;
  std::vector<Texts> texts_;
};

}  // namespace modelkeep::csv
