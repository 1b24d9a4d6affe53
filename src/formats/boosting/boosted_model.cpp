#include "formats/boosting/boosted_model.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "core/text.h"
#include "core/work_scope.h"
#include "formats/format.h"
#include "modelkeep/error.h"

namespace modelkeep::boosting {
namespace {

template <class T>
Tensor counting_from(std::size_t first, std::size_t count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), static_cast<T>(first));
  return Tensor(std::move(values));
}

Record codebook(const Tensor& categories, bool unseen_is_missing) {
  constexpr double missing = std::numeric_limits<double>::quiet_NaN();
  Record book{{"categories", categories},
              {"codes", counting_from<double>(0, categories.size())},
              {"missing", missing}};
  if (unseen_is_missing) book.set("unknown", missing);
  return book;
}

/// Categories are matched as doubles, in which neighbouring integers from 2^53 on are the same number.
void refuse_merged_categories(const BoostedModel& model) {
  for (const auto& [column, categories] : model.categories) {
    if (categories.dtype() != DType::f64) continue;
    std::unordered_set<double> large;
    for (const double category : categories.values<double>()) {
      if (!std::isfinite(category) || std::abs(category) < 0x1p53 || large.insert(category).second) continue;
      throw UnsupportedFormat(fmt::format(
          "feature {} has categories near {:.0f} that modelkeep cannot tell apart, since it holds integers "
          "exactly only up to 2^53; {}",
          column < model.inputs.size() ? in_quotes(model.inputs[column]) : std::to_string(column), category,
          codes_hint));
    }
  }
}

/// A column transformer with a part for each run of neighbouring columns that all have names, or all lack
/// them.
Record encoding_step(const BoostedModel& model) {
  const auto width = static_cast<std::size_t>(model.trees.at("feature_count").integer());
  List parts;
  for (std::size_t first = 0, end = 0; first < width; first = end) {
    const bool named = model.categories.contains(first);
    List books;
    for (; end < width && model.categories.contains(end) == named; ++end) {
      if (named) books.emplace_back(codebook(model.categories.at(end), model.unseen_is_missing));
    }
    const std::size_t count = end - first;
    Record fields;
    if (named) {
      fields.set("columns", std::move(books));
    } else {
      fields.set("feature_count", static_cast<std::int64_t>(count));
      fields.set("columns", counting_from<std::int64_t>(0, count));
    }
    parts.emplace_back(Record{{"kind", named ? "ordinal_encoder" : "column_selector"},
                              {"fields", std::move(fields)},
                              {"columns", counting_from<std::int64_t>(first, count)}});
  }
  return {
      {"name", "encode"},
      {"kind", "column_transformer"},
      {"fields", Record{{"feature_count", static_cast<std::int64_t>(width)}, {"parts", std::move(parts)}}}};
}

/// Reads the categories back from a step, and says whether `encoding_step` would make that step of them.
bool read_encoding_step(const Record& step, BoostedModel& model) {
  if (step.at("kind").text() != "column_transformer" || !model.trees.contains("feature_count")) return false;
  std::size_t column = 0;
  for (const Value& part : step.at("fields").record().at("parts").list()) {
    const std::size_t end = column + part.record().at("columns").tensor().size();
    if (part.record().at("kind").text() == "ordinal_encoder") {
      for (const Value& book : part.record().at("fields").record().at("columns").list()) {
        model.categories.emplace(column++, book.record().at("categories").tensor());
        model.unseen_is_missing = book.record().contains("unknown");
      }
    }
    column = end;
  }
  return encoding_step(model) == step;
}

/// The libraries take columns by position, so they accept names by which no column could be found.
bool can_match_by(const std::vector<std::string>& names) {
  std::unordered_set<std::string_view> seen;
  for (const std::string& name : names) {
    if (is_utf8(name) && seen.insert(name).second) continue;
    warn(fmt::format("the feature name {} is {}, so the model takes its columns by position", in_quotes(name),
                     is_utf8(name) ? "repeated" : "not UTF-8"));
    return false;
  }
  return !names.empty();
}

}  // namespace

bool asks_for_codes(std::string_view type) { return ascii_lower(type) == "codes"; }

void refuse_one_class(std::string field) {
  throw UnsupportedFormat(
      "this classifier knows only one class, and modelkeep needs two or more; train it on rows of each class",
      {.field = std::move(field)});
}

void describe_sum(Record& trees, std::size_t features, std::vector<double> baseline) {
  trees.set("feature_count", static_cast<std::int64_t>(features))
      .set("aggregation", "sum")
      .set("baseline", Tensor(std::move(baseline)))
      .set("allow_infinite", true);
  // Without this field a model refuses NaN, and trees that never split would lack it.
  if (!trees.contains("missing_left"))
    trees.set("missing_left", Tensor(std::vector<bool>(trees.at("feature").tensor().size())));
}

Tensor numbered_classes(std::size_t count) { return counting_from<std::int64_t>(0, count); }

Model assemble(BoostedModel parts) {
  Record fields;
  if (parts.categories.empty()) {
    fields = std::move(parts.trees);
  } else {
    refuse_merged_categories(parts);
    Record encode = encoding_step(parts);
    Record trees{{"name", "trees"}, {"kind", std::exchange(parts.kind, "pipeline")}, {"fields", parts.trees}};
    fields.set("steps", List{std::move(encode), std::move(trees)});
  }
  if (can_match_by(parts.inputs)) fields.set("inputs", Tensor(std::move(parts.inputs)));
  fields.set("origin", std::move(parts.origin));
  return {parts.kind, std::move(fields)};
}

std::optional<BoostedModel> take_apart(const Model& model) {
  BoostedModel parts{.kind = model.kind(), .trees = model.fields()};
  if (model.kind() == "pipeline") {
    const List& steps = model.fields().at("steps").list();
    parts.kind = steps.back().record().at("kind").text();
    parts.trees = steps.back().record().at("fields").record();
    if (steps.size() != 2 || !read_encoding_step(steps.front().record(), parts)) return std::nullopt;
  }
  if (parts.kind != "tree_classifier" && parts.kind != "tree_regressor") return std::nullopt;
  if (const Value* names = model.fields().find("inputs"); names != nullptr && !names->is_null())
    parts.inputs.assign(names->tensor().values<std::string>().begin(),
                        names->tensor().values<std::string>().end());
  if (const Value* origin = model.fields().find("origin"); origin != nullptr && !origin->is_null())
    parts.origin = origin->record();
  for (const std::string_view name : {"inputs", "origin"}) parts.trees.erase(name);
  return parts;
}

std::optional<Model> apply_type(std::string_view format, const Model& model, std::string_view type) {
  if (origin_text(model, "format") != format) return std::nullopt;
  if (origin_text(model, "stated_type") == type) return model;
  std::optional<BoostedModel> parts = asks_for_codes(type) ? take_apart(model) : std::nullopt;
  if (!parts) return std::nullopt;
  if (parts->categories.empty()) return model;
  parts->categories.clear();
  parts->origin.erase("stated_type");
  return assemble(std::move(*parts));
}

}  // namespace modelkeep::boosting
