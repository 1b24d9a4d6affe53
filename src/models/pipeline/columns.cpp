// The two steps that route columns. A column_selector keeps some of them. A column_transformer gives chosen
// columns to each of its parts, which are steps themselves, and joins their outputs side by side. Much of the
// code only follows the dtypes that scikit-learn's output would have had; models/cell_types.h says why.

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "core/buffer.h"
#include "models/pipeline/inner_step.h"
#include "models/pipeline/side_by_side.h"

namespace modelkeep::pipeline {
namespace {

class ColumnSelector final : public BlockStep {
 public:
  explicit ColumnSelector(Fields& fields)
      : ColumnSelector(fields, fields.count("feature_count", 1, max_width)) {}

  [[nodiscard]] Block run_any(Method /*method*/, const Block& rows, BlockContext& context) const override {
    const bool joins = joins_ && !(keeps_frames_ && context.types.container() == Container::data_frame);
    context.types =
        (joins ? context.types.as_array(context.types.joined()) : context.types).take(columns_.columns());
    // Repeats multiply a sparse row's entries.
    context.note_dense_row(repeats_);
    return columns_.take(rows);
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t output) const override {
    return columns_[output];
  }

 private:
  ColumnSelector(Fields& fields, std::size_t width)
      : joins_(fields.flag("joins_dtypes", false)),
        keeps_frames_(fields.flag("keeps_frames", false)),
        columns_(read_positions(fields, "columns", width), width) {
    const ColumnTypes types = read_types(fields, width);
    shape_.inputs = types.only(columns_.columns());
    for (const std::size_t column : columns_.columns()) shape_.outputs.append(types[column]);
    repeats_ = columns_.size() - (width - shape_.inputs.count(ColumnType::unused));
  }

  /// Whether the source made one array of all the columns before it chose among them.
  bool joins_;
  /// Whether it made an exception for a pandas frame.
  bool keeps_frames_;
  ColumnChoice columns_;
  std::size_t repeats_ = 0;
};

class ColumnTransformer final : public BlockStep {
 public:
  ColumnTransformer(Fields& fields, Nesting nesting) : precision_(read_precision(fields)) {
    const std::size_t width = fields.count("feature_count", 1, max_width);
    const std::vector<Fields*> entries = fields.records("parts");
    ColumnClaims claims;
    for (Fields* entry : entries) {
      Part part{.step = InnerStep(*entry, shape_.inside(nesting)),
                .columns = ColumnChoice(read_positions(*entry, "columns", width), width),
                .weight = entry->number("weight", Range::finite(), 1),
                .first_output = shape_.outputs.size()};
      const StepShape& inner = part.step->shape();
      if (!inner.answers.has(Method::transform)) entry->fail("kind", "this model has no transform");
      if (part.weight != 1 && inner.outputs.count(ColumnType::text) > 0)
        entry->fail("weight", "text cannot be weighted");
      if (part.columns.size() != inner.inputs.size())
        entry->refuse("columns", fmt::format("i64 [{}]", inner.inputs.size()));
      claims.add(inner.inputs, part.columns.columns(), parts_.size());
      shape_.include(inner, nesting, fields, "parts");
      shape_.outputs.append(inner.outputs);
      check_width(fields, "parts", shape_.outputs.size());
      parts_.push_back(std::move(part));
    }
    shape_.inputs = claims.settle(width, ColumnType::unused, [&](std::size_t part, std::size_t column) {
      entries[part]->fail("columns", taken_both_ways(column));
    });
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    const CellTypes input_types = context.types;
    std::vector<TypeRun> types;
    std::vector<JoinedPart> outputs;
    outputs.reserve(parts_.size());
    bool sparse = false;
    for (const Part& part : parts_) {
      context.types = input_types.take(part.columns.columns());
      const auto source = [&part](std::size_t column) { return std::optional(part.columns[column]); };
      const Block taken = part.columns.take(rows);
      if (taken.dense() != nullptr) context.note_dense_row(taken.width());
      Block given = part.step.run(method, taken, context, source);
      if (part.weight != 1) given = weighted(given, part.weight, context.types);
      part.step.place_output(context.types);
      sparse = sparse || context.types.is_sparse();
      append_types(part, context.types, types);
      outputs.push_back({std::move(given), !context.types.is_sparse()});
    }
    // A dense part's zeros of either sign are left out when it joins a sparse matrix (see Container).
    for (JoinedPart& output : outputs) output.drops_zeros = output.drops_zeros && sparse;
    context.types = CellTypes::of_runs(types, sparse ? Container::sparse_matrix : Container::plain);
    return side_by_side(outputs, rows.rows(), context);
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t output) const override {
    const Part& part = *std::prev(std::ranges::upper_bound(parts_, output, {}, &Part::first_output));
    const std::optional<std::size_t> source = part.step->source_of(output - part.first_output);
    return source ? std::optional(part.columns[*source]) : std::nullopt;
  }

  void visit_known_text(KnownTextVisitor visit) const override {
    for (const Part& part : parts_) {
      part.step->visit_known_text(
          [&](std::size_t column, const KnownText& known) { visit(part.columns[column], known); });
    }
  }

 private:
  struct Part {
    InnerStep step;
    ColumnChoice columns;
    double weight;
    std::size_t first_output;
  };

  /// Multiplies a part's output. An array has one dtype for the product, and a pandas frame has one for each
  /// column.
  [[nodiscard]] Block weighted(const Block& given, double weight, CellTypes& types) const {
    const std::size_t width = given.width();
    std::vector<TypeRun> products = types.container() == Container::data_frame
                                        ? types.runs(width)
                                        : std::vector<TypeRun>{{{types.for_arithmetic()}, width}};
    for (TypeRun& run : products) {
      if (precision_ == Precision::float64 || !is_narrow_float(run.type.dtype)) run.type.dtype = DType::f64;
    }
    types = CellTypes::of_runs(products, types.container());
    const SparseBlock* const sparse = given.sparse();
    const auto cells = sparse != nullptr ? sparse->values() : given.dense()->values<double>();
    TensorBuffer<double> result(sparse != nullptr ? Shape{cells.size()} : given.dense()->shape());
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const DType dtype = products.size() == 1
                              ? products[0].type.dtype
                              : types.at(sparse != nullptr ? sparse->columns()[i] : i % width).dtype;
      // In a sparse matrix the sign of a zero says whether it is stored, and must not change.
      result[i] =
          cells[i] == 0 && types.is_sparse() ? cells[i] : rounded(cells[i] * rounded(weight, dtype), dtype);
    }
    if (sparse != nullptr) return sparse->with_values(std::move(result).finish());
    return std::move(result).finish();
  }

  /// Appends the types that a part's output has once it stands beside the others.
  static void append_types(const Part& part, const CellTypes& given, std::vector<TypeRun>& types) {
    const std::size_t width = part.step->shape().outputs.size();
    std::vector<TypeRun> added = given.runs(width);
    if (given.container() == Container::data_frame && !part.step.states_container()) {
      // Here the frame becomes an array. pandas makes it one of objects, which count as f64, if it has both
      // booleans and numbers, or a nullable column beside any other.
      std::size_t booleans = 0;
      std::size_t nullables = 0;
      for (const auto& [type, count] : added) {
        booleans += type.dtype == DType::boolean ? count : 0;
        nullables += type.storage == ColumnStorage::nullable ? count : 0;
      }
      const bool of_objects = (booleans > 0 && booleans < width) || (nullables > 0 && width > 1);
      for (TypeRun& run : added) run.type = {of_objects ? DType::f64 : run.type.dtype};
    }
    types.insert(types.end(), added.begin(), added.end());
  }

  Precision precision_;
  std::vector<Part> parts_;
};

}  // namespace

StepPointer open_column_selector(Fields& fields) { return std::make_unique<ColumnSelector>(fields); }
StepPointer open_column_transformer(Fields& fields, Nesting nesting) {
  return std::make_unique<ColumnTransformer>(fields, nesting);
}

}  // namespace modelkeep::pipeline
