#pragma once

// Predictors take every value as a double. But a model that came from NumPy's world gave its answers in the
// dtype of its rows: a scaler rounds to float32 on float32 columns, and that last bit can send a row down
// another branch of a tree. So the dtypes that the source would have seen travel beside the values, from step
// to step, and a kind that is told to follow them rounds as the source did.

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "core/fields.h"
#include "modelkeep/table.h"

namespace modelkeep {

/// A column's dtype as the source would have seen it.
struct ColumnDType {
  DType dtype = DType::f64;
  ColumnStorage storage = ColumnStorage::plain;

  bool operator==(const ColumnDType&) const = default;
};

/// Neighbouring columns of one type.
struct TypeRun {
  ColumnDType type;
  std::size_t count;
};

/// The type of each column of some rows, and the container that holds them. It stores runs of equal types, so
/// that a million encoded columns cost no more than one.
class CellTypes {
 public:
  explicit CellTypes(DType all = DType::f64, Container container = Container::plain)
      : all_{all}, container_(container) {}
  CellTypes(const std::vector<ColumnDType>& each, Container container);
  [[nodiscard]] static CellTypes of_runs(std::span<const TypeRun> runs, Container container);

  [[nodiscard]] ColumnDType at(std::size_t column) const;
  /// The types of all the columns, of which there are `width`.
  [[nodiscard]] std::vector<TypeRun> runs(std::size_t width) const;
  [[nodiscard]] Container container() const { return container_; }
  [[nodiscard]] bool is_sparse() const { return container_ == Container::sparse_matrix; }
  void move_to(Container container) { container_ = container; }

  /// The dtype that the source would give one array of all the columns. A nullable column makes it f64.
  [[nodiscard]] DType joined() const;
  /// The dtype of arithmetic on the columns: `joined` if that is a float, but f64 for integers, for Arrow
  /// data and for categorical columns.
  [[nodiscard]] DType for_arithmetic() const;
  /// The types of these columns alone.
  [[nodiscard]] CellTypes take(std::span<const std::size_t> columns) const;
  /// The types of one array of `dtype` that a step makes from these rows. It is sparse if they are.
  [[nodiscard]] CellTypes as_array(DType dtype) const {
    return CellTypes(dtype, is_sparse() ? Container::sparse_matrix : Container::plain);
  }

 private:
  struct Stretch {
    ColumnDType type;
    /// The column after its last. That of the last stretch means nothing, as it goes on for any width.
    std::size_t end;
  };
  void append(ColumnDType type, std::size_t count);

  ColumnDType all_;
  /// Empty if every column is of `all_`.
  std::vector<Stretch> each_;
  Container container_;
};

[[nodiscard]] double rounded_to_half(double value);
/// The nearest value that an f32 or f16 can hold. Any other dtype leaves it as it is.
[[nodiscard]] inline double rounded(double value, DType dtype) {
  if (dtype == DType::f32) return static_cast<float>(value);
  return dtype == DType::f16 ? rounded_to_half(value) : value;
}
void round_all(std::span<double> values, DType dtype);
[[nodiscard]] inline bool is_narrow_float(DType dtype) { return dtype == DType::f32 || dtype == DType::f16; }

/// The field `precision`, which says how a kind treats rows of a float narrower than f64.
enum class Precision : std::uint8_t {
  /// It works in f64 whatever the rows are.
  float64,
  /// It rounds each result to the rows' dtype.
  rows,
  /// It also rounds its own parameters to that dtype first.
  rows_and_parameters,
};

/// `last` is the last of the choices that the kind allows.
[[nodiscard]] Precision read_precision(Fields& fields, Precision last = Precision::rows);

}  // namespace modelkeep
