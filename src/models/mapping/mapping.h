#pragma once

// The kinds in this folder prepare columns of numbers: they put each cell through a function, or look it up
// among its column's knots, or fill a gap from similar rows. This file has what they share.

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "models/block.h"
#include "models/classical/blocks.h"

namespace modelkeep::mapping {

/// The base of these kinds. It reads the fields `precision` and `outputs`, and supplies the Signature.
class Mapping : public BlockPredictor {
 public:
  [[nodiscard]] Signature signature() const final { return signature_; }
  [[nodiscard]] std::vector<std::string> transformed_names(
      const std::vector<std::string>& inputs) const final;

 protected:
  explicit Mapping(Fields& fields) : precision_(read_precision(fields)) {}

  /// A subclass's constructor calls this once it knows what the model takes and gives.
  void describe(Fields& fields, Signature signature);
  [[nodiscard]] bool follows_dtypes() const { return precision_ != Precision::float64; }
  /// The dtype that the source would have worked in, and so the one to round results to.
  [[nodiscard]] DType working_dtype(const CellTypes& types) const {
    return follows_dtypes() ? types.for_arithmetic() : DType::f64;
  }

 private:
  Precision precision_;
  Signature signature_;
  std::span<const std::string> output_names_;
};

/// The Signature of a kind whose `transform` gives one value for each of `width` inputs.
[[nodiscard]] Signature one_for_each(std::size_t width, bool inverts);

/// The most rows in a block that is taken a column at a time. A column then fits in an array on the stack.
inline constexpr std::size_t max_column_rows = 240;

/// The plan for such blocks. `work` is the cost of one cell.
[[nodiscard]] BlockPlan column_plan(std::size_t width, std::size_t work, AcceptedValues accepted);

/// Is given a column's position and a copy of its cells in one block.
using ColumnFunction = FunctionRef<void(std::size_t column, std::span<double> cells)>;

void for_each_column(const RowBlock& block, ColumnFunction visit);
/// Lets `change` alter each column in place, and writes the results to `out`, which has the block's shape.
void map_columns(const RowBlock& block, double* out, ColumnFunction change);

std::unique_ptr<Predictor> open_binning(Fields& fields);
std::unique_ptr<Predictor> open_elementwise(Fields& fields);
std::unique_ptr<Predictor> open_interpolation(Fields& fields);
std::unique_ptr<Predictor> open_neighbor_imputer(Fields& fields);
std::unique_ptr<Predictor> open_quantile_map(Fields& fields);
std::unique_ptr<Predictor> open_regression_imputer(Fields& fields);
std::unique_ptr<Predictor> open_splines(Fields& fields);

}  // namespace modelkeep::mapping
