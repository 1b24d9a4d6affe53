#pragma once

// An Operation is one entry in the chain of an `elementwise` model: a function, and perhaps its operand. It
// also works out the dtype that NumPy would give the results, and rounds them to it.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/function_ref.h"
#include "models/mapping/functions.h"

namespace modelkeep::mapping {

/// What is known of some cells beside their values.
struct CellFacts {
  /// Their dtype in the source library. It is empty for a model that works in f64 whatever it is given.
  std::optional<DType> dtype;
  bool in_data_frame = false;
  std::size_t column = 0;
};

class Operation {
 public:
  /// Throws an error that says `problem` of the cell at `index`.
  using Refuse = FunctionRef<void(std::size_t index, const std::string& problem)>;

  Operation(Fields& fields, std::size_t width, bool approximates);

  [[nodiscard]] bool differs_by_column() const { return operands_.size() > 1; }
  [[nodiscard]] bool is_test() const { return function_->result == Result::test; }
  [[nodiscard]] bool is_square_root() const { return function_->name == "sqrt" && !cast_; }
  [[nodiscard]] bool needs_positive() const { return function_->needs_positive; }
  /// The facts of the results.
  [[nodiscard]] CellFacts after(CellFacts facts) const;
  void apply(std::span<double> cells, const CellFacts& facts, Refuse refuse) const;

 private:
  /// What the operand was in Python. NumPy gives an `int` or a `float` the dtype of the cells, if that is of
  /// the same sort, but widens the cells to suit a number or an array of its own.
  enum class Operand : std::uint8_t { none, whole_number, real_number, numpy_number, array };

  void read_operand(Fields& fields, std::size_t width);
  [[nodiscard]] DType working_dtype(const CellFacts& facts) const;

  const NamedFunction* function_;
  bool approximates_;
  Operand operand_ = Operand::none;
  DType operand_dtype_ = DType::f64;
  /// One for all the columns, or one for each.
  std::vector<double> operands_ = {0};
  /// The dtype that the results are converted to, if any.
  std::optional<DType> cast_;
};

}  // namespace modelkeep::mapping
