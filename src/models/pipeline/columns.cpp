#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "core/buffer.h"
#include "models/pipeline/step.h"

namespace modelkeep::pipeline {
namespace {

class ColumnSelector final : public Step {
 public:
  explicit ColumnSelector(Fields& fields) {
    const std::size_t width = fields.count("feature_count", 1, max_width);
    const std::vector<ColumnType> types = read_types(fields, width);
    columns_ = read_positions(fields, "columns", width);
    layout_.inputs.assign(width, ColumnType::unused);
    for (const std::size_t column : columns_) {
      layout_.inputs[column] = types[column];
      layout_.outputs.push_back(types[column]);
    }
  }

  [[nodiscard]] Tensor run(Method /*method*/, const TensorView& rows, Block& /*block*/) const override {
    return take_columns(rows, columns_);
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t output) const override {
    return columns_[output];
  }

 private:
  std::vector<std::size_t> columns_;
};

class ColumnTransformer final : public Step {
 public:
  ColumnTransformer(Fields& fields, std::size_t width_outside) {
    layout_.inputs.assign(fields.count("feature_count", 1, max_width), ColumnType::unused);
    for (Fields* entry : fields.records("parts")) {
      Part part{.step = open_step(*entry, width_outside + layout_.total_inside),
                .columns = read_positions(*entry, "columns", layout_.inputs.size()),
                .weight = entry->number("weight", Range::finite(), 1),
                .first_output = layout_.outputs.size()};
      const Layout& inner = part.step->layout();
      if (!inner.has(Method::transform)) entry->fail("kind", "this model has no transform");
      if (part.weight != 1 && std::ranges::count(inner.outputs, ColumnType::text) > 0)
        entry->fail("weight", "text cannot be weighted");
      claim_inputs(part, *entry);
      layout_.include(inner, width_outside, fields, "parts");
      layout_.outputs.insert(layout_.outputs.end(), inner.outputs.begin(), inner.outputs.end());
      check_width(fields, "parts", layout_.outputs.size());
      parts_.push_back(std::move(part));
    }
  }

  [[nodiscard]] Tensor run(Method method, const TensorView& rows, Block& block) const override {
    const std::size_t count = rows.shape()[0];
    const std::size_t width = layout_.outputs.size();
    TensorBuffer<double> joined({count, width});
    for (const Part& part : parts_) {
      const auto source = [&part](std::size_t column) { return std::optional(part.columns[column]); };
      const Tensor given = run_inner(*part.step, method, take_columns(rows, part.columns), block, source);
      const double* cell = given.values<double>().data();
      const std::size_t part_width = part.step->layout().outputs.size();
      for (std::size_t row = 0; row < count; ++row) {
        double* out = joined.data() + (row * width) + part.first_output;
        for (std::size_t column = 0; column < part_width; ++column) out[column] = *cell++ * part.weight;
      }
    }
    return std::move(joined).finish();
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t output) const override {
    const Part& part = *std::prev(std::ranges::upper_bound(parts_, output, {}, &Part::first_output));
    const std::optional<std::size_t> source = part.step->source_of(output - part.first_output);
    return source ? std::optional(part.columns[*source]) : std::nullopt;
  }

 private:
  struct Part {
    StepPointer step;
    std::vector<std::size_t> columns;
    double weight;
    std::size_t first_output;
  };

  void claim_inputs(const Part& part, const Fields& entry) {
    const std::vector<ColumnType>& wanted = part.step->layout().inputs;
    if (part.columns.size() != wanted.size()) entry.refuse("columns", fmt::format("i64 [{}]", wanted.size()));
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      if (wanted[i] == ColumnType::unused) continue;
      ColumnType& type = layout_.inputs[part.columns[i]];
      if (type != ColumnType::unused && type != wanted[i])
        entry.fail("columns", fmt::format("column {} is taken both as text and as numbers", part.columns[i]));
      type = wanted[i];
    }
  }

  std::vector<Part> parts_;
};

}  // namespace

StepPointer open_column_selector(Fields& fields) { return std::make_unique<ColumnSelector>(fields); }
StepPointer open_column_transformer(Fields& fields, std::size_t width_outside) {
  return std::make_unique<ColumnTransformer>(fields, width_outside);
}

}  // namespace modelkeep::pipeline
