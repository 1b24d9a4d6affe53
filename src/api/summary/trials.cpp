#include "api/summary/trials.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "core/column_match.h"
#include "core/dtype.h"
#include "core/optional_field.h"
#include "modelkeep/error.h"
#include "models/kind.h"

namespace modelkeep::summary {
namespace {

// These count the values that a model reads or prepares: for one row, and for all the trials together.
constexpr double max_row_cost = 1U << 23U;
constexpr double max_total_cost = 1U << 27U;
constexpr double least_row_cost = 1U << 15U;
/// What it costs to put a cell in a table, as against a matrix.
constexpr double table_cell_cost = 256;

constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

/// One made-up row.
struct TrialRow {
  /// NaN stands for a missing cell, of text too.
  std::vector<double> numbers;
  std::map<std::size_t, std::string> texts = {};
};

bool needs_table(const ColumnSpec& column) {
  return column.type == ColumnType::text || time_of(column) != nullptr;
}

/// The made-up rows that an importer stored. They were not validated when the model was opened.
std::span<const double> probe_cells(const Model& model, std::size_t width) {
  const Value* probes = optional_field(model.fields(), "probes");
  const Value* rows = probes != nullptr ? probes->record().find("rows") : nullptr;
  if (rows == nullptr || rows->type() != ValueType::tensor) return {};
  const Tensor& cells = rows->tensor();
  const bool fits = cells.dtype() == DType::f64 && cells.rank() == 2 && cells.shape()[1] == width;
  return fits ? cells.values<double>() : std::span<const double>();
}

class Trials {
 public:
  Trials(const Model& model, const std::map<std::size_t, Tensor>& categories)
      : model_(model),
        columns_(model.inputs().columns),
        categories_(categories),
        width_(model.inputs().width.value()),
        as_table_(std::ranges::any_of(columns_, needs_table)) {}

  TrialResults run(double row_cost) {
    row_cost += static_cast<double>(width_) * (as_table_ ? table_cell_cost : 4);
    if (row_cost > max_row_cost || !find_usual_row()) return {};
    auto trials_left = static_cast<std::size_t>(max_total_cost / std::max(row_cost, least_row_cost));

    TrialResults results;
    const bool takes_no_cell = is_answered({std::vector(width_, no_number), usual_.texts});
    // Only a model that is made of steps can treat one input's gaps differently from another's.
    if (takes_no_cell || !ModelAccess::signature(model_).widest_row)
      results.all_may_be_missing = takes_no_cell;
    for (std::size_t input = 0; !results.all_may_be_missing && input < width_ && trials_left > 0;
         ++input, --trials_left) {
      TrialRow row = usual_;
      row.numbers[input] = no_number;
      results.may_be_missing.emplace_back(is_answered(row));
    }
    for (const auto& [input, known] : categories_) {
      if (trials_left-- == 0) break;
      if (const std::optional<TrialRow> row = with_other_category(input, known))
        results.takes_others[input] = is_answered(*row);
    }
    return results;
  }

 private:
  /// Looks for a row that the model answers, so that a refusal can be blamed on the one cell that differs.
  bool find_usual_row() {
    constexpr std::size_t most_probes = 4;
    std::vector<std::vector<double>> candidates = {std::vector(width_, 1.0), std::vector(width_, 0.0)};
    const std::span<const double> probes = probe_cells(model_, width_);
    for (std::size_t row = 0; row < std::min(probes.size() / width_, most_probes); ++row) {
      const std::span<const double> cells = probes.subspan(row * width_, width_);
      candidates.emplace_back(cells.begin(), cells.end());
    }
    for (std::vector<double>& numbers : candidates) {
      usual_ = {std::move(numbers)};
      for (const auto& [input, known] : categories_) {
        if (known.size() == 0) continue;
        usual_.numbers[input] = known.dtype() == DType::text ? 0 : known.values<double>().front();
        if (known.dtype() == DType::text) usual_.texts[input] = known.values<std::string>().front();
      }
      if (is_answered(usual_)) return true;
    }
    return false;
  }

  [[nodiscard]] std::optional<TrialRow> with_other_category(std::size_t input, const Tensor& known) const {
    TrialRow row = usual_;
    if (known.dtype() == DType::text) {
      const std::string& other = row.texts[input] = "a category that training never saw";
      row.numbers[input] = 0;
      return std::ranges::count(known.values<std::string>(), other) == 0 ? std::optional(row) : std::nullopt;
    }
    // An odd fraction, so that it is no imputer's marker either.
    row.numbers[input] = 12345.671875;
    return std::ranges::count(known.values<double>(), row.numbers[input]) == 0 ? std::optional(row)
                                                                               : std::nullopt;
  }

  [[nodiscard]] Table table_of(const TrialRow& row) const {
    std::vector<Column> cells;
    cells.reserve(width_);
    for (std::size_t input = 0; input < width_; ++input) {
      const ColumnSpec& column = columns_[input];
      const bool is_missing = std::isnan(row.numbers[input]);
      if (column.type == ColumnType::text || (is_missing && needs_table(column))) {
        const auto text = row.texts.find(input);
        cells.push_back({column.name,
                         Tensor(std::vector<std::string>{text != row.texts.end() ? text->second : "a"}),
                         {is_missing}});
      } else {
        cells.push_back({column.name, Tensor(std::vector{row.numbers[input]})});
      }
    }
    return Table(std::move(cells));
  }

  /// A transformer may hand a gap on, but a prediction of NaN is no answer.
  [[nodiscard]] bool is_answered(const TrialRow& row) const {
    // A warning would be about a row that the user never gave.
    const WorkOptions quiet{.threads = 1,
                            .on_warning = [](std::string_view) {},
                            .on_progress = [](std::uint64_t, std::uint64_t) {}};
    const Method method = ModelAccess::signature(model_).methods.front();
    try {
      const Tensor answer =
          as_table_ ? model_.run(method_name(method), table_of(row), quiet)
                    : model_.run(method_name(method), TensorView(row.numbers, {1, width_}), quiet);
      if (method == Method::transform || !is_real(answer.dtype())) return true;
      return std::ranges::none_of(answer.to_doubles(), [](double value) { return std::isnan(value); });
    } catch (const Error& error) {
      if (error.category() == ErrorCategory::cancelled) throw;
      return false;
    }
  }

  const Model& model_;
  const std::vector<ColumnSpec>& columns_;
  const std::map<std::size_t, Tensor>& categories_;
  std::size_t width_;
  bool as_table_;
  TrialRow usual_;
};

}  // namespace

TrialResults try_inputs(const Model& model, const sketch::Sketch& sketch,
                        const std::map<std::size_t, Tensor>& categories) {
  const Signature& signature = ModelAccess::signature(model);
  if (model.methods().empty() || model.inputs().width.value_or(0) == 0 || signature.stateful) return {};
  const auto widest =
      static_cast<double>(signature.widest_row.value_or(signature.transformed_width.value_or(0)));
  double row_cost = sketch.row_cost + widest;
  bool overlooks_gaps = false;
  sketch.for_each_step([&](const sketch::Sketch& step) {
    overlooks_gaps = overlooks_gaps || step.overlooks_gaps;
    // Counting the widest row for each step would rule out every pipeline of hashed text.
    row_cost += widest / 16;
  });
  return overlooks_gaps ? TrialResults() : Trials(model, categories).run(row_cost);
}

}  // namespace modelkeep::summary
