#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/fields.h"
#include "modelkeep/error.h"
#include "models/kind.h"

namespace modelkeep::pipeline {

/// The most columns that any step takes or gives.
inline constexpr std::size_t max_width = std::size_t{1} << 20U;
/// The most that the widths of all a model's steps may add up to.
inline constexpr std::size_t max_total_width = std::size_t{1} << 24U;
inline constexpr std::size_t max_nesting = 32;

/// The cells of one column whose category an encoder had not seen in training.
struct Unseen {
  /// Tells the encoders' columns apart.
  const void* encoder = nullptr;
  /// Among the inputs of the step that has just run; empty if no one of them is the source.
  std::optional<std::size_t> column = {};
  std::size_t count = 0;
  std::string example = {};
};

/// What goes with a block of rows on its way through the steps. Every step works on matrices of numbers:
/// a cell of a text column is a position in `texts`, or NaN if it is missing.
struct Block {
  std::vector<std::string_view> texts;
  std::vector<Unseen> unseen;

  double add_text(std::string_view text) {
    texts.push_back(text);
    return static_cast<double>(texts.size() - 1);
  }
  [[nodiscard]] std::string_view text(double cell) const { return texts[static_cast<std::size_t>(cell)]; }
};

struct Layout {
  std::vector<ColumnType> inputs = {};
  /// The columns that `transform` gives.
  std::vector<ColumnType> outputs = {};
  std::vector<Method> methods = {Method::transform};
  std::optional<Tensor> classes = {};
  /// Whether `score` is a sum over rows, which `Step::run` gives as a single element.
  bool sums_score = false;
  /// The widest row, and the sum of all widths, over the steps inside this one.
  std::size_t widest_inside = 0;
  std::size_t total_inside = 0;

  [[nodiscard]] bool has(Method method) const;
  [[nodiscard]] std::size_t widest() const;
  [[nodiscard]] std::size_t total() const { return inputs.size() + outputs.size() + total_inside; }
  /// Accounts for a step inside this one. Fails at `name` if the model is then past `max_total_width`.
  void include(const Layout& inner, std::size_t width_outside, const Fields& fields, std::string_view name);
};

/// One stage of a pipeline. Its constructor validates its fields and fills in the layout.
class Step {
 public:
  Step() = default;
  Step(const Step&) = delete;
  Step& operator=(const Step&) = delete;
  virtual ~Step() = default;

  [[nodiscard]] const Layout& layout() const { return layout_; }
  /// As Predictor::run.
  [[nodiscard]] virtual Tensor run(Method method, const TensorView& rows, Block& block) const = 0;
  /// The one input that a column of the output is made from, if there is one.
  [[nodiscard]] virtual std::optional<std::size_t> source_of(std::size_t output) const = 0;

 protected:
  Layout layout_;  // NOLINT(misc-non-private-member-variables-in-classes): each kind fills it in
};

using StepPointer = std::unique_ptr<const Step>;

/// `width_outside` is the sum of the widths of the steps that the enclosing ones have opened so far.
StepPointer open_pipeline(Fields& fields, std::size_t width_outside);
StepPointer open_column_transformer(Fields& fields, std::size_t width_outside);
StepPointer open_column_selector(Fields& fields);
StepPointer open_imputer(Fields& fields);
StepPointer open_one_hot_encoder(Fields& fields);
StepPointer open_ordinal_encoder(Fields& fields);
StepPointer open_polynomial_features(Fields& fields);
/// A model of another family, as a step.
StepPointer open_model_step(const Kind& kind, Fields& fields);
/// Opens the `kind` and `fields` of an entry of `steps` or `parts`.
StepPointer open_step(Fields& entry, std::size_t width_outside);

/// Fails at `name` if `width` is past `max_width`.
void check_width(const Fields& fields, std::string_view name, std::size_t width);
/// An int64 vector of positions among `width` columns.
[[nodiscard]] std::vector<std::size_t> read_positions(Fields& fields, std::string_view name,
                                                      std::size_t width);
/// The type of each of `width` columns, from the optional field `text_columns`.
[[nodiscard]] std::vector<ColumnType> read_types(Fields& fields, std::size_t width);
[[nodiscard]] std::string_view type_name(ColumnType type);
/// Without its outer spaces, which is how the CSV reader gives a cell.
[[nodiscard]] std::string_view trimmed(std::string_view text);

/// An f32 or f64 matrix as f64, borrowed if it is that already.
[[nodiscard]] Tensor as_f64(const TensorView& rows);
[[nodiscard]] Tensor take_columns(const TensorView& rows, std::span<const std::size_t> columns);

/// Runs a step inside another. What it reports about its own columns is restated through `source`, which
/// gives the outer step's column for each of them.
template <class Source>
Tensor run_inner(const Step& step, Method method, const TensorView& rows, Block& block,
                 const Source& source) {
  const std::size_t reported = block.unseen.size();
  try {
    Tensor result = step.run(method, rows, block);
    for (Unseen& unseen : std::span(block.unseen).subspan(reported)) {
      if (unseen.column) unseen.column = source(*unseen.column);
    }
    return result;
  } catch (const InvalidCell& error) {
    const std::optional<std::size_t> column =
        error.column() < rows.shape()[1] ? source(error.column()) : std::optional<std::size_t>();
    if (column) throw InvalidCell(error.problem(), error.row(), *column);
    throw InvalidInput("in a value that an earlier step worked out: " + error.problem());
  }
}

}  // namespace modelkeep::pipeline
