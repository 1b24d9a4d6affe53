#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/buffer.h"
#include "core/column_match.h"
#include "core/dtype.h"
#include "core/text.h"
#include "models/pipeline/step.h"

namespace modelkeep::pipeline {
namespace {

/// Replaces missing cells, or cells that hold a marker, and can add a column that says where it did.
class Imputer final : public BlockStep {
 public:
  explicit Imputer(Fields& fields) : fill_(fields.tensor("fill", DType::f64, {any_extent}).values<double>()) {
    const std::size_t width = fill_.size();
    if (width == 0) fields.refuse("fill", "a value for each column");
    check_width(fields, "fill", width);
    const ColumnTypes types = read_types(fields, width);
    if (types.count(ColumnType::text) > 0)
      text_fill_ = fields.tensor("text_fill", DType::text, {width}).values<std::string>();
    read_marker(fields);
    precision_ = read_precision(fields);
    keeps_dtype_ = fields.flag("keeps_dtype", false);
    unfilled_.resize(width);
    if (fields.has("unfilled")) {
      for (const std::size_t column : read_positions(fields, "unfilled", width)) unfilled_[column] = true;
    }

    std::vector<std::size_t> sources = read_positions(fields, "columns", width);
    filled_ = sources.size();
    if (fields.has("indicators")) {
      const std::vector<std::size_t> indicators = read_positions(fields, "indicators", width);
      sources.insert(sources.end(), indicators.begin(), indicators.end());
      check_width(fields, "indicators", sources.size());
    }
    sources_ = ColumnChoice(std::move(sources), width);
    shape_.inputs = types.only(sources_.columns());
    input_types_ = shape_.inputs.listed();
    for (const std::size_t column : sources_.columns())
      shape_.outputs.append(shape_.outputs.size() < filled_ ? input_types_[column] : ColumnType::number);
  }

  [[nodiscard]] Block run_any(Method /*method*/, const Block& rows, BlockContext& context) const override {
    const DType dtype = precision_ == Precision::float64 ? DType::f64
                        : keeps_dtype_                   ? context.types.joined()
                                                         : context.types.for_arithmetic();
    context.types = context.types.as_array(dtype);
    const bool keeps_zeros = text_fill_.empty() && !(number_marker_ && rounded(*number_marker_, dtype) == 0);
    if (rows.sparse() != nullptr && keeps_zeros) return fill_entries(*rows.sparse(), dtype, context);
    const Tensor cells = sources_.take(rows).to_dense();
    TensorBuffer<double> result(cells.shape());
    const double* cell = cells.values<double>().data();
    double* out = result.data();
    for (std::size_t row = 0; row < rows.rows(); ++row) {
      for (std::size_t output = 0; output < sources_.size(); ++output)
        *out++ = output_for(*cell++, row, output, dtype, context);
    }
    return std::move(result).finish();
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t output) const override {
    return sources_[output];
  }

  void visit_known_text(KnownTextVisitor visit) const override {
    KnownText known{.takes_missing = !text_marker_ && !number_marker_};
    if (text_marker_) known.texts.emplace_back(std::vector{std::string(*text_marker_)});
    for (std::size_t column = 0; column < fill_.size(); ++column) {
      if (is_text(column)) visit(column, known);
    }
  }

 private:
  void read_marker(Fields& fields) {
    const Value* marker = fields.find("marker");
    if (marker == nullptr) return;
    if (marker->type() == ValueType::text) {
      text_marker_ = marker->text();
    } else {
      number_marker_ = fields.number("marker", Range::finite());
    }
  }

  [[nodiscard]] SparseBlock fill_entries(const SparseBlock& rows, DType dtype, BlockContext& context) const {
    const SparseBlock taken = sources_.take(rows);
    TensorBuffer<double> result({taken.values().size()});
    for (std::size_t row = 0; row < taken.rows(); ++row) {
      for (std::size_t i = taken.start(row); i < taken.start(row + 1); ++i)
        result[i] = output_for(taken.values()[i], row, taken.columns()[i], dtype, context);
    }
    return taken.with_values(std::move(result).finish());
  }

  /// `cell` is the value of the input that the output is made from.
  [[nodiscard]] double output_for(double cell, std::size_t row, std::size_t output, DType dtype,
                                  BlockContext& context) const {
    const std::size_t column = sources_[output];
    const bool missing = is_missing(cell, row, column, dtype, context);
    if (output >= filled_) return missing ? 1 : 0;
    if (!missing) return cell;
    return is_text(column) ? context.add_text(text_fill_[column])
                           : fill_as(column, dtype, context.types.is_sparse());
  }

  /// A fill that is written into an array of integers loses its fraction. In a sparse matrix it is a stored
  /// entry, even if it is zero (see Container).
  [[nodiscard]] double fill_as(std::size_t column, DType dtype, bool sparse) const {
    const double fill = is_integer(dtype) ? std::trunc(fill_[column]) : rounded(fill_[column], dtype);
    return sparse && fill == 0 ? -0.0 : fill;
  }

  [[nodiscard]] bool is_text(std::size_t column) const { return input_types_[column] == ColumnType::text; }

  [[nodiscard]] bool is_text_marker(std::string_view text, const BlockContext& context) const {
    return text_marker_ &&
           (text == *text_marker_ || (context.may_be_trimmed && text == without_padding(*text_marker_)));
  }

  [[nodiscard]] bool is_missing(double cell, std::size_t row, std::size_t column, DType dtype,
                                const BlockContext& context) const {
    if (std::isfinite(cell) && is_text(column)) return is_text_marker(context.text(cell), context);
    if (std::isfinite(cell)) return number_marker_ && rounded(*number_marker_, dtype) == cell;
    if (std::isinf(cell))
      throw InvalidCell(expected_found("a finite number", fmt::format("{}", cell)), row, column);
    if (unfilled_[column]) return false;
    if (!text_marker_ && !number_marker_) return true;
    const std::string marker = text_marker_ ? in_quotes(*text_marker_) : fmt::format("{}", *number_marker_);
    throw InvalidCell(expected_found("a value, or " + marker + " for none", "a missing value"), row, column);
  }

  std::span<const double> fill_;
  std::vector<ColumnType> input_types_;
  std::span<const std::string> text_fill_;
  std::optional<double> number_marker_;
  std::optional<std::string_view> text_marker_;
  Precision precision_ = Precision::float64;
  /// Whether integers and Arrow's floats keep their dtype, since the source does no arithmetic on them.
  bool keeps_dtype_ = false;
  /// For each input, whether a missing cell is left as it is.
  std::vector<bool> unfilled_;
  /// The input that each output is made from. The first `filled_` outputs are the filled columns, and the
  /// others are the indicators.
  ColumnChoice sources_{{}, 0};
  std::size_t filled_ = 0;
};

}  // namespace

StepPointer open_imputer(Fields& fields) { return std::make_unique<Imputer>(fields); }

}  // namespace modelkeep::pipeline
