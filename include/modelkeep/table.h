#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/export.h"
#include "modelkeep/tensor.h"

namespace modelkeep {

/// `unused` is a column that a model was fitted with but never reads, so it may be left out.
enum class ColumnType : std::uint8_t { number, text, unused };

struct ColumnSpec {
  std::string name;
  ColumnType type = ColumnType::number;
};

struct Column {
  std::string name;
  /// Rank 1, of numbers or text. A missing number is NaN.
  Tensor values;
  /// Which cells of a text column are missing; empty if none is.
  std::vector<bool> missing = {};
};

/// Named columns of equal length. Copies share their data.
class MODELKEEP_API Table {
 public:
  Table() = default;
  /// Throws InvalidInput if the columns differ in length.
  explicit Table(std::vector<Column> columns);

  [[nodiscard]] std::size_t rows() const noexcept;
  [[nodiscard]] const std::vector<Column>& columns() const noexcept { return columns_; }
  /// Throws InvalidInput unless exactly one column has this name.
  [[nodiscard]] const Column& at(std::string_view name) const;
  /// All columns as one f64 matrix. Throws InvalidInput, naming the column, if one holds text.
  [[nodiscard]] Tensor to_matrix() const;

 private:
  std::vector<Column> columns_;
};

}  // namespace modelkeep
