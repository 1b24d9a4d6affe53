#pragma once

#include <memory>
#include <string>
#include <vector>

#include "modelkeep/csv.h"
#include "modelkeep/model.h"
#include "shared_options.h"

namespace modelkeep::cli {

using Names = std::vector<std::string>;

/// The table that `fit` learns from. However the user named a column, here it has one name: its heading, or
/// "column 3" if it has none of its own.
class TrainingTable {
 public:
  /// With no `columns` it reads every column of numbers.
  TrainingTable(const TableOptions& options, const std::string& path, const Names& columns,
                const Names& targets, const WorkOptions& work);

  /// Each column that was read, once and in the file's order.
  [[nodiscard]] const Table& all() const { return table_; }
  [[nodiscard]] const Names& columns() const { return columns_; }
  [[nodiscard]] const Names& targets() const { return targets_; }
  [[nodiscard]] Table select(const Names& names) const;
  /// Throws UsageError if a column was named as both an input and a target.
  void refuse_target_as_column() const;

  /// Restates an error about a cell of the column `name` in terms of the file.
  [[nodiscard]] InvalidInput locate(const InvalidCell& error, const std::string& name) const;
  /// The model without its column names if any was made up here, such as "column 3", since no table has that
  /// heading.
  [[nodiscard]] Model without_made_up_names(const Model& model) const;

 private:
  std::unique_ptr<CsvReader> reader_;
  /// The name of each column that the reader gave, in the reader's order.
  Names read_names_;
  Table table_;
  Names columns_;
  Names targets_;
};

}  // namespace modelkeep::cli
