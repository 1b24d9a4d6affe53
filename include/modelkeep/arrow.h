#pragma once

#include <memory>
#include <vector>

#include "modelkeep/export.h"
#include "modelkeep/model.h"
#include "modelkeep/table.h"

/// The Arrow C stream interface, through which polars, pyarrow, DuckDB and others hand over a table. The
/// library that made the stream defines the struct.
struct ArrowArrayStream;

namespace modelkeep {

/// Reads the columns that a model takes from an Arrow stream. It takes integers, floats, decimals, booleans,
/// text in all three layouts, and dictionaries of any of those. A null is a missing cell. Numbers without
/// nulls are not copied. Throws InvalidInput for a column that is absent or of another type, and for an error
/// in the stream.
class MODELKEEP_API ArrowReader final : public TableReader {
 public:
  /// Takes over the stream and marks `*stream` as released, as Arrow's rules ask, even if it then throws.
  /// A stream of single values rather than of records is a table of one column.
  ArrowReader(ArrowArrayStream* stream, const Inputs& inputs);
  ~ArrowReader() override;

  /// The name and type of each column in a stream, which is left unread. A column that cannot be read, such
  /// as one of dates, is `unused`.
  [[nodiscard]] static std::vector<ColumnSpec> columns_of(ArrowArrayStream* stream);

  /// The model's inputs, in its order, for the stream's next chunk of rows.
  [[nodiscard]] Table next() override;
  [[nodiscard]] InvalidInput locate(const InvalidCell& error) const override;
  [[nodiscard]] Container container() const noexcept override { return Container::arrow; }

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace modelkeep
