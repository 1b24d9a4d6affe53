#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/error.h"
#include "modelkeep/export.h"
#include "modelkeep/tensor.h"

namespace modelkeep {

/// What a column holds. An `unused` column is one that a model was fitted with but never reads, so a table
/// that is matched by name may leave it out.
enum class ColumnType : std::uint8_t { number, text, unused };

struct KnownText;

/// A column that a model takes, or that a reader is asked for.
struct ColumnSpec {
  std::string name;
  ColumnType type = ColumnType::number;
  /// A model sets this in its `inputs()`; leave it null in a spec of your own. It tells a reader that the
  /// name is never a position, and which categories the model holds, so that "NA" can be one.
  std::shared_ptr<const KnownText> known = {};
};

/// How pandas held a column of numbers. Like Container below, it matters only to an imported model that
/// follows its source's float32 arithmetic.
enum class ColumnStorage : std::uint8_t { plain, nullable, categorical };

/// One column of a Table.
struct Column {
  std::string name;
  /// A tensor of rank 1 with a number or a text for each row. A missing number is NaN.
  Tensor values;
  /// For a text column, whether each cell is missing. It may be left empty if none is.
  std::vector<bool> missing = {};
  ColumnStorage storage = ColumnStorage::plain;
};

/// Named columns of equal length. Copies share their data.
class MODELKEEP_API Table {
 public:
  Table() = default;
  /// Throws InvalidInput if the columns differ in length.
  explicit Table(std::vector<Column> columns);

  [[nodiscard]] std::size_t rows() const noexcept;
  [[nodiscard]] const std::vector<Column>& columns() const noexcept { return columns_; }
  /// The column of this name. Throws InvalidInput unless there is exactly one.
  [[nodiscard]] const Column& at(std::string_view name) const;
  /// Copies all columns into one f64 matrix. Throws InvalidInput, naming the column, if one holds text.
  [[nodiscard]] Tensor to_matrix() const;

 private:
  std::vector<Column> columns_;
};

/// What held some rows before they came to modelkeep. The library that trained a model may treat the same
/// values differently in each of these, and an imported model follows it: scikit-learn's scalers work in
/// float32 on a float32 array but not on an Arrow table, and do not centre a sparse matrix.
enum class Container : std::uint8_t {
  /// A dense array, a CSV file, or a Table that you built.
  plain,
  /// Its absent entries are 0.0, and a zero that it stores is -0.0.
  sparse_matrix,
  /// A pandas data frame, or columns of Python objects.
  data_frame,
  /// An Arrow table, a polars frame, or anything else that has no NumPy dtype, such as a list of arrays.
  arrow,
};

/// Gives a table one block of rows at a time, so that it need not fit in memory. CsvReader and ArrowReader
/// are readers, and `Model::run` and Scorer take any. Use a reader from one thread at a time.
class MODELKEEP_API TableReader {
 public:
  TableReader() = default;
  TableReader(const TableReader&) = delete;
  TableReader& operator=(const TableReader&) = delete;
  virtual ~TableReader() = default;

  /// The next block. Every block has the same columns, and one with no rows marks the end.
  [[nodiscard]] virtual Table next() = 0;
  /// Restates an error about a cell of the latest block in the input's own terms, such as a file's row
  /// number and heading.
  [[nodiscard]] virtual InvalidInput locate(const InvalidCell& error) const = 0;
  /// How many columns at the end of each block are no inputs, but are to be copied beside the answers.
  [[nodiscard]] virtual std::size_t copied_columns() const noexcept { return 0; }
  [[nodiscard]] virtual Container container() const noexcept { return Container::plain; }
};

}  // namespace modelkeep
