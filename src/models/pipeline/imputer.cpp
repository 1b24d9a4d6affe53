#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/buffer.h"
#include "core/text.h"
#include "models/pipeline/step.h"

namespace modelkeep::pipeline {
namespace {

class Imputer final : public Step {
 public:
  explicit Imputer(Fields& fields) : fill_(fields.tensor("fill", DType::f64, {any_extent}).values<double>()) {
    const std::size_t width = fill_.size();
    if (width == 0) fields.refuse("fill", "a value for each column");
    check_width(fields, "fill", width);
    const std::vector<ColumnType> types = read_types(fields, width);
    if (std::ranges::count(types, ColumnType::text) > 0)
      text_fill_ = fields.tensor("text_fill", DType::text, {width}).values<std::string>();
    read_marker(fields);

    sources_ = read_positions(fields, "columns", width);
    filled_ = sources_.size();
    if (fields.has("indicators")) {
      const std::vector<std::size_t> indicators = read_positions(fields, "indicators", width);
      sources_.insert(sources_.end(), indicators.begin(), indicators.end());
      check_width(fields, "indicators", sources_.size());
    }
    layout_.inputs.assign(width, ColumnType::unused);
    for (const std::size_t column : sources_) {
      layout_.inputs[column] = types[column];
      layout_.outputs.push_back(layout_.outputs.size() < filled_ ? types[column] : ColumnType::number);
    }
  }

  [[nodiscard]] Tensor run(Method /*method*/, const TensorView& rows, Block& block) const override {
    const Tensor matrix = as_f64(rows);
    const std::size_t count = rows.shape()[0];
    TensorBuffer<double> result({count, sources_.size()});
    double* out = result.data();
    for (std::size_t row = 0; row < count; ++row) {
      const double* cells = matrix.values<double>().data() + (row * fill_.size());
      for (std::size_t output = 0; output < sources_.size(); ++output) {
        const std::size_t column = sources_[output];
        const bool missing = is_missing(cells[column], row, column, block);
        if (output >= filled_) {
          *out++ = missing ? 1 : 0;
        } else if (!missing) {
          *out++ = cells[column];
        } else {
          *out++ = is_text(column) ? block.add_text(text_fill_[column]) : fill_[column];
        }
      }
    }
    return std::move(result).finish();
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t output) const override {
    return sources_[output];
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

  [[nodiscard]] bool is_text(std::size_t column) const { return layout_.inputs[column] == ColumnType::text; }

  [[nodiscard]] bool is_text_marker(std::string_view text) const {
    return text_marker_ && (text == *text_marker_ || text == trimmed(*text_marker_));
  }

  [[nodiscard]] bool is_missing(double cell, std::size_t row, std::size_t column, const Block& block) const {
    if (std::isfinite(cell))
      return is_text(column) ? is_text_marker(block.text(cell)) : number_marker_ == cell;
    if (std::isinf(cell))
      throw InvalidCell(expected_found("a finite number", fmt::format("{}", cell)), row, column);
    if (!text_marker_ && !number_marker_) return true;
    const std::string marker = text_marker_ ? in_quotes(*text_marker_) : fmt::format("{}", *number_marker_);
    throw InvalidCell(expected_found("a value, or " + marker + " for none", "a missing value"), row, column);
  }

  std::span<const double> fill_;
  std::span<const std::string> text_fill_;
  std::optional<double> number_marker_;
  std::optional<std::string_view> text_marker_;
  /// The input behind each output: `filled_` filled columns, then the indicators.
  std::vector<std::size_t> sources_;
  std::size_t filled_ = 0;
};

}  // namespace

StepPointer open_imputer(Fields& fields) { return std::make_unique<Imputer>(fields); }

}  // namespace modelkeep::pipeline
