// Sketches of the steps that prepare columns. Most of the work is to name the columns that each gives.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/text.h"
#include "models/sketch/sketchers.h"

namespace modelkeep::sketch {
namespace {

/// Each column is worked out from the one in its place. `before` and `after` go around its name.
void rename_each(Sketch& sketch, std::string before, std::string after) {
  sketch.outputs = sketch.inputs.computed(
      sketch.inputs.width(),
      [before = std::move(before), after = std::move(after)](const Features& inputs, std::size_t column) {
        return Feature{before + inputs[column].name + after};
      });
}

/// Each input gives a run of columns, of the given length. `describe` gets the input, its position and the
/// place in its run.
void name_runs(Sketch& sketch, const std::vector<std::size_t>& lengths,
               std::function<Feature(const Feature&, std::size_t, std::size_t)> describe) {
  std::vector<std::size_t> starts(lengths.size() + 1);
  std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
  const std::size_t width = starts.back();
  sketch.outputs = sketch.inputs.computed(width, [starts = std::move(starts), describe = std::move(describe)](
                                                     const Features& inputs, std::size_t column) {
    const auto input =
        static_cast<std::size_t>(std::ranges::upper_bound(starts, column) - starts.begin()) - 1;
    return describe(inputs[input], input, column - starts[input]);
  });
}

void scaler(const Record& fields, Sketch& sketch) {
  if (!is_set(fields, "allow_missing")) return rename_each(sketch, "", " (scaled)");
  sketch.outputs =
      sketch.inputs.computed(sketch.inputs.width(), [](const Features& inputs, std::size_t column) {
        const Feature input = inputs[column];
        return Feature{.name = input.name + " (scaled)", .keeps_gaps = input.keeps_gaps};
      });
}

void mapped(const Record& /*fields*/, Sketch& sketch) { rename_each(sketch, "", " (mapped)"); }
void fills_gaps(const Record& /*fields*/, Sketch& sketch) { sketch.outputs = sketch.inputs.filled(); }

void elementwise(const Record& fields, Sketch& sketch) {
  const List& operations = fields.at("operations").list();
  sketch.detail = first_few(operations.size(), 3,
                            [&](std::size_t i) { return operations[i].record().at("function").text(); });
  const bool is_plain =
      operations.size() == 1 && optional_field(operations[0].record(), "operand") == nullptr;
  is_plain ? rename_each(sketch, sketch.detail + '(', ")") : mapped(fields, sketch);
}

void binning(const Record& fields, Sketch& sketch) {
  if (!is_set(fields, "one_hot")) return rename_each(sketch, "bin of ", "");
  std::vector<std::size_t> bins;
  for (const std::int64_t edges : values_of<std::int64_t>(fields, "knot_counts"))
    bins.push_back(static_cast<std::size_t>(edges) - 1);
  name_runs(sketch, bins, [](const Feature& input, std::size_t /*position*/, std::size_t bin) {
    return Feature{fmt::format("{} in bin {}", input.name, bin), true};
  });
}

void selector(const Record& fields, Sketch& sketch) {
  sketch.only_selects = true;
  sketch.outputs = sketch.inputs.picked(values_of<std::int64_t>(fields, "columns"));
}

void imputer(const Record& fields, Sketch& sketch) {
  const Features flagged = sketch.inputs.picked(values_of<std::int64_t>(fields, "indicators"));
  const auto flag = [](const Features& inputs, std::size_t column) {
    return Feature{inputs[column].name + " is missing", true};
  };
  const Features filled = sketch.inputs.picked(values_of<std::int64_t>(fields, "columns")).filled();
  sketch.outputs = Features::joined({filled, flagged.computed(flagged.width(), flag)});
  const Value* marker = optional_field(fields, "marker");
  for (std::size_t column = 0; marker != nullptr && column < filled.width(); ++column) {
    if (const auto input = filled.input_at(column))
      sketch.input_values.push_back({.input = *input, .gap_marker = marker});
  }
}

/// Returns the encoder's entry for each column.
const List& note_categories(const Record& fields, Sketch& sketch) {
  const List& books = fields.at("columns").list();
  for (std::size_t column = 0; column < books.size(); ++column) {
    if (const auto input = sketch.inputs.input_at(column))
      sketch.input_values.push_back({*input, &books[column].record().at("categories").tensor()});
  }
  sketch.row_cost = static_cast<double>(books.size());
  return books;
}

void ordinal_encoder(const Record& fields, Sketch& sketch) {
  const List& books = note_categories(fields, sketch);
  sketch.outputs = sketch.inputs.computed(books.size(), [&books](const Features& inputs, std::size_t column) {
    const Feature input = inputs[column];
    const Record& book = books[column].record();
    const Value* gap = optional_field(book, "missing");
    if (gap == nullptr) gap = optional_field(book, "unknown");
    return Feature{.name = input.name,
                   .codebook = &book,
                   .keeps_gaps = input.keeps_gaps && gap != nullptr && std::isnan(gap->number())};
  });
}

/// Several categories may share an output, as rare ones do.
std::string flag_name(const std::string& input, const Record& book, std::size_t output) {
  const auto code = static_cast<double>(output);
  const auto codes = values_of<double>(book, "codes");
  std::vector<std::size_t> members;
  for (std::size_t i = 0; i < codes.size(); ++i) {
    if (codes[i] == code) members.push_back(i);
  }
  std::string cases = first_few(
      members.size(), 3, [&](std::size_t i) { return label_at(book.at("categories").tensor(), members[i]); });
  bool is_first = members.empty();
  for (const char* other : {"missing", "unknown"}) {
    const Value* own = optional_field(book, other);
    if (own != nullptr && own->number() == code)
      cases += fmt::format("{}({})", std::exchange(is_first, false) ? "" : ", ", other);
  }
  return fmt::format("{} = {}", input, cases);
}

void one_hot_encoder(const Record& fields, Sketch& sketch) {
  const List& books = note_categories(fields, sketch);
  std::vector<std::size_t> widths;
  for (const Value& book : books)
    widths.push_back(static_cast<std::size_t>(book.record().at("width").number()));
  name_runs(sketch, widths, [&books](const Feature& input, std::size_t position, std::size_t output) {
    return Feature{flag_name(input.name, books[position].record(), output), true};
  });
}

Feature hashed_test(const Record& fields, const Features& inputs, std::size_t test) {
  const std::int64_t column = values_of<std::int64_t>(fields, "test_columns")[test];
  const double value = values_of<double>(fields, "test_values")[test];
  const std::string name = inputs[static_cast<std::size_t>(column)].name;
  const bool is_text = std::ranges::count(values_of<std::int64_t>(fields, "text_columns"), column) > 0;
  return {is_text ? fmt::format("{} has the hash {}", name, value) : fmt::format("{} > {:.6g}", name, value),
          true};
}

void hashed_encoder(const Record& fields, Sketch& sketch) {
  constexpr std::size_t names_shown = 3;
  const auto tests = values_of<std::int64_t>(fields, "flag_tests");
  std::vector<Features> parts = {
      sketch.inputs.picked(values_of<std::int64_t>(fields, "kept_columns")),
      sketch.inputs.computed(tests.size(), [&fields, tests](const Features& inputs, std::size_t column) {
        return hashed_test(fields, inputs, static_cast<std::size_t>(tests[column]));
      })};
  for (const Value& entry : fields.at("tables").list()) {
    const Record& table = entry.record();
    const auto describe = [&table](const Features& inputs, std::size_t /*statistic*/) {
      const Features keys = inputs.picked(values_of<std::int64_t>(table, "columns"));
      return Feature{fmt::format(
          "statistic of {}{}",
          first_few(keys.width().value(), names_shown, [&](std::size_t i) { return keys[i].name; }),
          values_of<std::int64_t>(table, "tests").empty() ? "" : " with other tests")};
    };
    parts.push_back(sketch.inputs.computed(extent_of(table, "smoothing"), describe, names_shown));
  }
  sketch.row_cost = static_cast<double>(parts.size() + values_of<double>(fields, "test_values").size());
  sketch.outputs = Features::joined(std::move(parts));
}

/// Moves on to the factors of the next term, which are ascending positions among `width` inputs. `gap` is 1
/// if no input may repeat.
void next_term(std::vector<std::size_t>& factors, std::size_t width, std::size_t gap) {
  std::size_t kept = factors.size();
  while (kept > 0 && factors[kept - 1] + 1 + (gap * (factors.size() - kept)) >= width) --kept;
  if (kept == 0) {
    factors.assign(factors.size() + 1, 0);
    kept = 1;
  } else {
    ++factors[kept - 1];
  }
  for (; kept < factors.size(); ++kept) factors[kept] = factors[kept - 1] + gap;
}

void polynomial(const Record& fields, Sketch& sketch) {
  constexpr std::size_t max_named_degree = 6;
  const auto degree = static_cast<std::size_t>(fields.at("max_degree").number());
  sketch.detail = fmt::format("degree {}", degree);
  sketch.outputs = Features({}, "term");
  if (degree > max_named_degree) return;
  const auto describe = [&fields](const Features& inputs, std::size_t column) {
    const Value* bias = optional_field(fields, "include_bias");
    if ((bias == nullptr || bias->boolean()) && column-- == 0) return Feature{"1"};
    const Value* least = optional_field(fields, "min_degree");
    const auto width = static_cast<std::size_t>(fields.at("feature_count").number());
    const std::size_t gap = is_set(fields, "interaction_only") ? 1 : 0;
    std::vector<std::size_t> factors(
        least == nullptr ? 1 : static_cast<std::size_t>(std::max(least->number(), 1.0)));
    for (std::size_t i = 0; i < factors.size(); ++i) factors[i] = i * gap;
    for (; column > 0; --column) next_term(factors, width, gap);
    std::string name;
    for (const std::size_t factor : factors) name += (name.empty() ? "" : " × ") + inputs[factor].name;
    return Feature{clipped(name)};
  };
  // Finding a term takes a step for each one before it, so a second such step must not multiply that much.
  constexpr std::size_t weight = 8;
  sketch.outputs = sketch.inputs.computed({}, describe, weight * degree);
}

void splines(const Record& fields, Sketch& sketch) {
  const Value* kept = optional_field(fields, "kept_count");
  const auto degree = static_cast<std::size_t>(fields.at("degree").number());
  const std::size_t wrapped = text_or(fields, "outside", "") == "periodic" ? degree : 0;
  const std::size_t each = kept != nullptr ? static_cast<std::size_t>(kept->number())
                                           : extent_of(fields, "knots", 1) - degree - 1 - wrapped;
  name_runs(sketch, std::vector(extent_of(fields, "knots"), each),
            [](const Feature& input, std::size_t /*position*/, std::size_t spline) {
              return Feature{fmt::format("spline {} of {}", spline, input.name)};
            });
}

void text_vectorizer(const Record& fields, Sketch& sketch) {
  const Value* vocabulary = optional_field(fields, "vocabulary");
  const std::size_t width = vocabulary != nullptr ? vocabulary->tensor().size()
                                                  : static_cast<std::size_t>(fields.at("width").number());
  sketch.detail = counted(width, vocabulary != nullptr ? "term" : "hash bucket");
  sketch.row_cost = 1;
  sketch.outputs = sketch.inputs.computed(width, [vocabulary](const Features& inputs, std::size_t column) {
    return Feature{vocabulary != nullptr
                       ? fmt::format("“{}” in {}", label_at(vocabulary->tensor(), column), inputs[0].name)
                       : fmt::format("bucket {} of {}", column, inputs[0].name)};
  });
}

void term_weights(const Record& /*fields*/, Sketch& sketch) { rename_each(sketch, "", ""); }

}  // namespace

std::vector<Sketcher> column_sketchers() {
  return {{"standard_scaler", "standard scaler", scaler},
          {"robust_scaler", "robust scaler", scaler},
          {"max_abs_scaler", "max-abs scaler", scaler},
          {"min_max_scaler", "min-max scaler", scaler},
          {"normalizer", "row normalizer", scaler},
          {"elementwise", "function of each cell", elementwise},
          {"interpolation", "piecewise linear map", mapped},
          {"quantile_map", "quantile map", mapped},
          {"binning", "split into bins", binning},
          {"splines", "spline basis", splines},
          {"imputer", "imputer", imputer},
          {"neighbor_imputer", "nearest-neighbour imputer", fills_gaps},
          {"regression_imputer", "regression imputer", fills_gaps},
          {"column_selector", "column selector", selector},
          {"ordinal_encoder", "ordinal encoder", ordinal_encoder},
          {"one_hot_encoder", "one-hot encoder", one_hot_encoder},
          {"hashed_encoder", "hashed category encoder", hashed_encoder},
          {"polynomial_features", "polynomial features", polynomial},
          {"text_vectorizer", "text vectorizer", text_vectorizer},
          {"term_weights", "term weighting", term_weights}};
}

}  // namespace modelkeep::sketch
