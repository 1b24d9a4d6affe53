#pragma once

// The kinds in this folder prepare a table for a model, and can be nested: a pipeline runs steps one after
// another, and a column transformer runs them side by side. Each is a Step. A step differs from a Predictor
// in that it knows the type of each column, and which input each output comes from, so that an error deep
// inside can name the user's own column. A model of any other kind becomes a step through `open_model_step`,
// and the outermost step becomes a Predictor through `predictor_of`.

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/column_match.h"
#include "core/fields.h"
#include "core/function_ref.h"
#include "models/column_choice.h"
#include "models/pipeline/column_types.h"

namespace modelkeep::pipeline {

/// The most columns that any step takes or gives, which is room for 2^24 hashed features beside others.
inline constexpr std::size_t max_width = (std::size_t{1} << 24U) + (std::size_t{1} << 20U);
/// The most that the widths of all a model's steps may add up to.
inline constexpr std::size_t max_total_width = std::size_t{1} << 27U;
/// The limit where each column takes memory, although a file need only state their number.
inline constexpr std::size_t max_listed_width = std::size_t{1} << 20U;
inline constexpr std::size_t max_nesting = 32;

/// Where a step stands in its model, for the limits above.
struct Nesting {
  /// How many steps enclose it.
  std::size_t depth = 0;
  /// The sum of the widths of the steps that those have opened so far.
  std::size_t width_outside = 0;
};

/// What a step takes and gives.
struct StepShape {
  ColumnTypes inputs = {};
  /// The columns that `transform` gives.
  ColumnTypes outputs = {};
  /// Its methods, its classes and what each method gives. The parts about inputs are not used.
  Signature answers = {.methods = {Method::transform}};
  /// The widest row, and the sum of all widths, over the steps inside this one.
  std::size_t widest_inside = 0;
  std::size_t total_inside = 0;

  [[nodiscard]] std::size_t widest() const;
  [[nodiscard]] std::size_t total() const { return inputs.size() + outputs.size() + total_inside; }
  /// The Nesting of the next step to be opened inside this one, whose own is `own`.
  [[nodiscard]] Nesting inside(Nesting own) const {
    return {own.depth + 1, own.width_outside + total_inside};
  }
  /// Accounts for a step inside this one. Fails at `name` if the model is then past `max_total_width`.
  void include(const StepShape& inner, Nesting own, const Fields& fields, std::string_view name);
};

using KnownTextVisitor = FunctionRef<void(std::size_t input, const KnownText& known)>;

/// One stage of a pipeline. Its constructor validates its fields and fills in its shape.
class Step {
 public:
  Step() = default;
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  virtual ~Step() = default;

  [[nodiscard]] const StepShape& shape() const { return shape_; }
  /// As Predictor::run_block.
  [[nodiscard]] virtual Tensor run(Method method, const TensorView& rows, BlockContext& context) const = 0;
  /// As Predictor::run_any. A step that takes or gives sparse rows derives from BlockStep.
  [[nodiscard]] virtual Block run_any(Method method, const Block& rows, BlockContext& context) const;
  /// The one input that a column of the output is made from, if there is one.
  [[nodiscard]] virtual std::optional<std::size_t> source_of(std::size_t output) const = 0;
  /// Reports the texts that mean something to this step, for each text input that has any.
  virtual void visit_known_text(KnownTextVisitor /*visit*/) const {}

 protected:
  StepShape shape_;  // NOLINT(misc-non-private-member-variables-in-classes): each kind fills it in
};

/// The base of a step that takes sparse rows as they are, or gives them. It provides `run_any` in place of
/// `run`.
class BlockStep : public Step {
 public:
  [[nodiscard]] Tensor run(Method method, const TensorView& rows, BlockContext& context) const final {
    return run_any(method, rows, context).to_dense();
  }
  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override = 0;
};

using StepPointer = std::unique_ptr<const Step>;

StepPointer open_pipeline(Fields& fields, Nesting nesting);
StepPointer open_column_transformer(Fields& fields, Nesting nesting);
StepPointer open_column_selector(Fields& fields);
StepPointer open_hashed_encoder(Fields& fields);
StepPointer open_imputer(Fields& fields);
StepPointer open_one_hot_encoder(Fields& fields);
StepPointer open_ordinal_encoder(Fields& fields);
StepPointer open_polynomial_features(Fields& fields);
/// A model of another family, as a step. `entry` holds its `kind` and its `fields`.
StepPointer open_model_step(const Kind& kind, const Fields& entry, Fields& fields);
/// Opens the `kind` and `fields` of an entry of `steps` or `parts`.
StepPointer open_step(Fields& entry, Nesting nesting);

/// Fails at `name` if `width` is past the limit.
void check_width(const Fields& fields, std::string_view name, std::size_t width,
                 std::size_t limit = max_width);
/// An int64 vector of positions among `width` columns.
[[nodiscard]] std::vector<std::size_t> read_positions(Fields& fields, std::string_view name,
                                                      std::size_t width);
/// The type of each of `width` columns, from the optional field `text_columns`.
[[nodiscard]] ColumnTypes read_types(Fields& fields, std::size_t width);
[[nodiscard]] std::string_view type_name(ColumnType type);
/// The problem with a column that one inner step takes as text and another as numbers.
[[nodiscard]] std::string taken_both_ways(std::size_t column);

/// An f32 or f64 matrix as f64. It points into `rows` if they are f64 already.
[[nodiscard]] Tensor as_f64(const TensorView& rows);
/// The same for a block of few columns, which is made dense if it is sparse.
[[nodiscard]] Tensor as_f64(const Block& rows);

}  // namespace modelkeep::pipeline
