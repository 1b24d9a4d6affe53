// An importer stores a few made-up rows in a model's `probes` field, together with the answers that the
// source library gave for them. Running those rows again shows, on any machine and without that library, that
// the model still gives its source's answers.

#include "api/probes.h"

#include <fmt/format.h>

#include <cmath>
#include <string>
#include <vector>

#include "core/dtype.h"
#include "core/fields.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/data/data_kinds.h"

namespace modelkeep {
namespace {

constexpr std::size_t max_probe_rows = 64;
constexpr std::size_t max_text_bytes = std::size_t{1} << 26U;

/// The probes' rows as a Table, for a model that takes text. The rows are stored as numbers, so a cell of
/// text is stored as its position in the list `texts`, and a missing one as NaN.
Table probe_table(Fields& probes, const Tensor& rows, const std::vector<ColumnSpec>& specs) {
  const auto texts = probes.tensor("texts", DType::text, {any_extent}).values<std::string>();
  const std::size_t count = rows.shape()[0];
  if (specs.size() != rows.shape()[1]) probes.fail("texts", "the model takes no text");
  std::size_t text_bytes = 0;
  std::vector<Column> columns;
  for (const ColumnSpec& spec : specs) {
    std::vector<double> cells(count);
    for (std::size_t row = 0; row < count; ++row)
      cells[row] = rows.values<double>()[(row * specs.size()) + columns.size()];
    if (spec.type != ColumnType::text) {
      columns.push_back({spec.name, Tensor(std::move(cells))});
      continue;
    }
    std::vector<std::string> words(count);
    std::vector<bool> missing(count);
    for (std::size_t row = 0; row < count; ++row) {
      missing[row] = std::isnan(cells[row]);
      if (missing[row]) continue;
      if (cells[row] < 0 || cells[row] >= static_cast<double>(texts.size()))
        probes.fail("rows", expected_found("a position in texts", fmt::format("{}", cells[row])));
      words[row] = texts[static_cast<std::size_t>(cells[row])];
      text_bytes += words[row].size();
      if (text_bytes > max_text_bytes) probes.fail("rows", "the probes hold more than 64 MiB of text");
    }
    columns.push_back({spec.name, Tensor(std::move(words)), std::move(missing)});
  }
  return Table(std::move(columns));
}

double mean_magnitude(const std::vector<double>& values) {
  double mean = 0;
  for (const double value : values) {
    if (std::isfinite(value)) mean += std::abs(value) / static_cast<double>(values.size());
  }
  return mean;
}

/// The position of the first element that differs, or the size if none does. The tolerance is relative to the
/// stored value plus the mean size of all of them, so that an answer near zero need not match to the last
/// digit. The importers judge by the same rule (`differing` in _comparison.py), and a test holds the two
/// together.
std::size_t first_difference(const Tensor& found, const Tensor& stored, double tolerance) {
  std::size_t index = 0;
  const bool numbers = is_real(found.dtype()) && is_real(stored.dtype());
  if (tolerance == 0 || !numbers) {
    // Elements are compared as text, which is exact for every dtype. But 0 and NaN have two spellings.
    const auto exactly = [&](const Tensor& tensor) {
      const std::string text = element_text(tensor, index);
      return numbers && (text == "-0" || text == "-nan") ? text.substr(1) : text;
    };
    while (index < stored.size() && exactly(found) == exactly(stored)) ++index;
    return index;
  }
  const std::vector<double> ours = found.to_doubles();
  const std::vector<double> theirs = stored.to_doubles();
  const double typical = mean_magnitude(theirs);
  const auto close = [&](double left, double right) {
    if (!std::isfinite(right)) return left == right || (std::isnan(left) && std::isnan(right));
    return std::abs(left - right) <= tolerance * (std::abs(right) + typical);
  };
  while (index < stored.size() && close(ours[index], theirs[index])) ++index;
  return index;
}

void expect_output(Fields& outputs, const std::string& method, const Tensor& found, double tolerance) {
  const Tensor& stored = outputs.tensor(method);
  if (stored.shape() != found.shape() || (stored.dtype() != DType::text && !is_real(stored.dtype())))
    outputs.refuse(method, tensor_text(found));
  const std::size_t index = first_difference(found, stored, tolerance);
  if (index == stored.size()) return;
  outputs.fail(method, fmt::format("the model gives {} for probe row {}, where its source gave {}",
                                   element_text(found, index), index / (stored.size() / stored.shape()[0]),
                                   element_text(stored, index)));
}

Tensor first_row(const Tensor& rows) {
  Shape shape = rows.shape();
  shape.front() = 1;
  return {rows.dtype(), std::move(shape), rows.data(), nullptr};
}

std::size_t replay(const Model& model, Fields& probes) {
  const Tensor& rows =
      probes.tensor("rows", DType::f64, {any_extent, model.inputs().width.value_or(any_extent)});
  const std::size_t count = rows.shape()[0];
  if (rows.size() == 0 || count > max_probe_rows)
    probes.refuse("rows", fmt::format("1 to {} rows", max_probe_rows));
  const double tolerance = probes.number("tolerance", {.low = 0, .high = 0.01});
  const bool has_text = probes.has("texts");
  const auto run = [&](const std::string& method, const Tensor& numbers) {
    return has_text ? model.run(method, probe_table(probes, numbers, model.inputs().columns))
                    : model.run(method, numbers);
  };

  Fields& outputs = probes.record("outputs");
  if (outputs.source().empty()) probes.fail("outputs", "there is no output to compare");
  for (const Field& output : outputs.source()) {
    const bool inverse = output.name == "inverse_transform" && !has_text;
    const Tensor& numbers = inverse ? outputs.tensor("transform") : rows;
    if (numbers.rank() == 0 || numbers.shape()[0] != count)
      outputs.refuse("transform", counted(count, "row"));
    // A small file can describe a model with a huge output. So one row is run first to learn the width, and
    // all of them only if the file really stores that many answers.
    const std::size_t width = run(output.name, first_row(numbers)).size();
    if (outputs.tensor(output.name).size() != count * width)
      outputs.refuse(output.name, fmt::format("{} of {}", counted(count, "row"), counted(width, "value")));
    const Tensor found = run(output.name, numbers);
    const bool labels = output.name == "predict" && (model.classes() || is_integer(found.dtype()));
    expect_output(outputs, output.name, found, labels ? 0 : tolerance);
  }
  probes.finish();
  return count;
}

}  // namespace

std::size_t replay_probes(const Model& model) {
  const Value* field = model.fields().find("probes");
  if (field == nullptr || field->is_null() || has_users_fields(model.kind())) return 0;
  // The rows are made up, so a warning about one, such as an unseen category, would only puzzle the user.
  const WorkOptions silent{.on_warning = [](std::string_view) {}};
  const WorkScope scope(silent);
  const auto as_corrupt = [](const Error& error) {
    return CorruptFile(error.problem(),
                       {.field = error.place().field.empty() ? "probes" : error.place().field});
  };
  try {
    Fields probes(field->record(), "probes");
    return replay(model, probes);
  } catch (const InvalidInput& error) {
    throw as_corrupt(error);
  } catch (const StructureMismatch& error) {
    throw as_corrupt(error);
  }
}

}  // namespace modelkeep
