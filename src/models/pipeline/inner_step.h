#pragma once

#include <cstddef>
#include <optional>

#include "models/pipeline/step.h"

namespace modelkeep::pipeline {

/// An entry of a pipeline's `steps` or a column transformer's `parts`: a step, and what the source library
/// put its output in, which can decide the precision of the steps after it (see cell_types.h).
class InnerStep {
 public:
  /// For each input of the inner step, the input of the outer one that it comes from, if there is one.
  using OuterColumn = FunctionRef<std::optional<std::size_t>(std::size_t)>;

  InnerStep(Fields& entry, Nesting nesting);

  [[nodiscard]] const Step* operator->() const { return step_.get(); }
  /// Whether the entry says what container its output is in.
  [[nodiscard]] bool states_container() const { return container_.has_value(); }
  /// Runs the step, and restates its errors and unseen categories in terms of the outer step's columns.
  [[nodiscard]] Block run(Method method, const Block& rows, BlockContext& context,
                          OuterColumn outer_column) const;
  /// Moves the types that `run` left into the container that the entry names.
  void place_output(CellTypes& types) const;

 private:
  StepPointer step_;
  std::optional<DType> dtype_;
  /// `plain` stands for one array, which may be sparse.
  std::optional<Container> container_;
  std::optional<bool> sparse_;
};

}  // namespace modelkeep::pipeline
