// The two steps that route columns. A column_selector keeps some of them. A column_transformer gives chosen
// columns to each of its parts, which are steps themselves, and joins their outputs side by side. Much of the
// code only follows the dtypes that scikit-learn's output would have had; models/cell_types.h says why.

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "core/buffer.h"
#include "models/pipeline/inner_step.h"

namespace modelkeep::pipeline {
namespace {

class ColumnSelector final : public Step {
 public:
  explicit ColumnSelector(Fields& fields)
      : joins_(fields.flag("joins_dtypes", false)), keeps_frames_(fields.flag("keeps_frames", false)) {
    const std::size_t width = fields.count("feature_count", 1, max_width);
    const std::vector<ColumnType> types = read_types(fields, width);
    columns_ = read_positions(fields, "columns", width);
    shape_.inputs.assign(width, ColumnType::unused);
    for (const std::size_t column : columns_) {
      shape_.inputs[column] = types[column];
      shape_.outputs.push_back(types[column]);
    }
  }

  [[nodiscard]] Tensor run(Method /*method*/, const TensorView& rows, BlockContext& context) const override {
    const bool joins = joins_ && !(keeps_frames_ && context.types.container() == Container::data_frame);
    context.types = (joins ? context.types.as_array(context.types.joined()) : context.types).take(columns_);
    return take_columns(rows, columns_);
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t output) const override {
    return columns_[output];
  }

 private:
  /// Whether the source made one array of all the columns before it chose among them.
  bool joins_;
  /// Whether it made an exception for a pandas frame.
  bool keeps_frames_;
  std::vector<std::size_t> columns_;
};

class ColumnTransformer final : public Step {
 public:
  ColumnTransformer(Fields& fields, Nesting nesting) : precision_(read_precision(fields)) {
    shape_.inputs.assign(fields.count("feature_count", 1, max_width), ColumnType::unused);
    for (Fields* entry : fields.records("parts")) {
      Part part{.step = InnerStep(*entry, shape_.inside(nesting)),
                .columns = read_positions(*entry, "columns", shape_.inputs.size()),
                .weight = entry->number("weight", Range::finite(), 1),
                .first_output = shape_.outputs.size()};
      const StepShape& inner = part.step->shape();
      if (!inner.answers.has(Method::transform)) entry->fail("kind", "this model has no transform");
      if (part.weight != 1 && std::ranges::count(inner.outputs, ColumnType::text) > 0)
        entry->fail("weight", "text cannot be weighted");
      claim_inputs(part, *entry);
      shape_.include(inner, nesting, fields, "parts");
      shape_.outputs.insert(shape_.outputs.end(), inner.outputs.begin(), inner.outputs.end());
      check_width(fields, "parts", shape_.outputs.size());
      parts_.push_back(std::move(part));
    }
  }

  [[nodiscard]] Tensor run(Method method, const TensorView& rows, BlockContext& context) const override {
    const std::size_t count = rows.shape()[0];
    const std::size_t width = shape_.outputs.size();
    TensorBuffer<double> joined({count, width});
    const CellTypes input_types = context.types;
    std::vector<ColumnDType> types;
    std::vector<const Part*> dense_parts;
    for (const Part& part : parts_) {
      context.types = input_types.take(part.columns);
      const auto source = [&part](std::size_t column) { return std::optional(part.columns[column]); };
      const Tensor given = part.step.run(method, take_columns(rows, part.columns), context, source);
      const std::size_t part_width = part.step->shape().outputs.size();
      double* const out = joined.data() + part.first_output;
      for (std::size_t row = 0; row < count; ++row)
        std::copy_n(given.values<double>().data() + (row * part_width), part_width, out + (row * width));
      if (part.weight != 1) apply_weight(part, out, count, context.types);
      part.step.place_output(context.types);
      if (!context.types.is_sparse()) dense_parts.push_back(&part);
      append_types(part, context.types, types);
    }
    const bool sparse = dense_parts.size() < parts_.size();
    if (sparse) {
      for (const Part* part : dense_parts) mark_zeros_absent(*part, joined.data(), count);
    }
    context.types = CellTypes(std::move(types), sparse ? Container::sparse_matrix : Container::plain);
    return std::move(joined).finish();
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
    std::vector<std::size_t> columns;
    double weight;
    std::size_t first_output;
  };

  /// Multiplies a part's columns, which start at `out` in the joined rows. An array has one dtype for the
  /// product, and a pandas frame has one for each column.
  void apply_weight(const Part& part, double* out, std::size_t rows, CellTypes& types) const {
    const DType of_array = types.for_arithmetic();
    std::vector<ColumnDType> products;
    for (std::size_t column = 0; column < part.step->shape().outputs.size(); ++column) {
      ColumnDType type =
          types.container() == Container::data_frame ? types.at(column) : ColumnDType{of_array};
      if (precision_ == Precision::float64 || !is_narrow_float(type.dtype)) type.dtype = DType::f64;
      const double weight = rounded(part.weight, type.dtype);
      for (std::size_t row = 0; row < rows; ++row) {
        double& cell = out[(row * shape_.outputs.size()) + column];
        // In a sparse matrix the sign of a zero says whether it is stored, and must not change.
        if (cell != 0 || !types.is_sparse()) cell = rounded(cell * weight, type.dtype);
      }
      products.push_back(type);
    }
    types = CellTypes(std::move(products), types.container());
  }

  /// A dense part's zeros of either sign are left out when it joins a sparse matrix (see Container).
  void mark_zeros_absent(const Part& part, double* joined, std::size_t rows) const {
    for (std::size_t row = 0; row < rows; ++row) {
      double* const first = joined + (row * shape_.outputs.size()) + part.first_output;
      std::replace(first, first + part.step->shape().outputs.size(), -0.0, 0.0);
    }
  }

  /// Appends the types that a part's output has once it stands beside the others.
  static void append_types(const Part& part, const CellTypes& given, std::vector<ColumnDType>& types) {
    const std::size_t first = types.size();
    for (std::size_t column = 0; column < part.step->shape().outputs.size(); ++column)
      types.push_back(given.at(column));
    if (given.container() != Container::data_frame || part.step.states_container()) return;
    // Here the frame becomes an array. pandas makes it one of objects, which count as f64, if it has both
    // booleans and numbers, or a nullable column beside any other.
    const auto added = std::span(types).subspan(first);
    const auto booleans = std::ranges::count(added, DType::boolean, &ColumnDType::dtype);
    const bool has_nullable = std::ranges::count(added, ColumnStorage::nullable, &ColumnDType::storage) > 0;
    const bool of_objects =
        (booleans > 0 && booleans < std::ssize(added)) || (has_nullable && added.size() > 1);
    for (ColumnDType& type : added) type = {of_objects ? DType::f64 : type.dtype};
  }

  /// Records the type that a part wants each of its columns in.
  void claim_inputs(const Part& part, const Fields& entry) {
    const std::vector<ColumnType>& wanted = part.step->shape().inputs;
    if (part.columns.size() != wanted.size()) entry.refuse("columns", fmt::format("i64 [{}]", wanted.size()));
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i] == ColumnType::unused) continue;
      ColumnType& type = shape_.inputs[part.columns[i]];
      if (type != ColumnType::unused && type != wanted[i])
        entry.fail("columns", fmt::format("column {} is taken both as text and as numbers", part.columns[i]));
      type = wanted[i];
    }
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
