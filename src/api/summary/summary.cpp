#include "api/summary/summary.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "core/column_match.h"
#include "core/dtype.h"
#include "core/optional_field.h"
#include "core/text.h"
#include "formats/format.h"
#include "models/data/data_kinds.h"
#include "models/kind.h"

namespace modelkeep::summary {
namespace {

using sketch::Sketch;
using CategoryLists = std::vector<const Tensor*>;

/// The categories that at least `least` of the lists have, in the order in which they first come.
template <class T>
Tensor common_values(const CategoryLists& lists, std::size_t least) {
  std::map<T, std::size_t> counts;
  for (const Tensor* list : lists) {
    for (const T& value : list->values<T>()) ++counts[value];
  }
  std::vector<T> common;
  for (const Tensor* list : lists) {
    for (const T& value : list->values<T>()) {
      if (std::exchange(counts[value], 0) >= least) common.push_back(value);
    }
  }
  return Tensor(std::move(common));
}

Tensor common_categories(const CategoryLists& lists, std::size_t least) {
  if (lists.size() == 1) return *lists.front();
  return lists.front()->dtype() == DType::text ? common_values<std::string>(lists, least)
                                               : common_values<double>(lists, least);
}

std::string_view type_of(const ColumnSpec& column) {
  if (column.type == ColumnType::unused) return "unused";
  if (const TimeInput* time = time_of(column)) return time->unit.is_duration ? "duration" : "date";
  if (holds_documents(column)) return "document";
  return column.type == ColumnType::text ? "text" : "number";
}

std::string with_detail(const Sketch& step) {
  return step.detail.empty() ? step.title : fmt::format("{} ({})", step.title, step.detail);
}

/// Adds the titles of the steps that do the work, each once, until there are more than will be shown.
void list_steps(const Sketch& step, const Sketch& left_out, std::vector<std::string>& titles,
                std::size_t most) {
  if (&step == &left_out || step.only_selects || titles.size() > most) return;
  if (step.ends_in_answer || step.is_side_by_side) {
    for (const Sketch& part : step.parts) list_steps(part, left_out, titles, most);
  } else if (std::ranges::count(titles, step.title) == 0) {
    titles.push_back(step.title);
  }
}

std::string steps_text(const Sketch& whole, const Sketch& left_out) {
  constexpr std::size_t most = 5;
  std::vector<std::string> titles;
  list_steps(whole, left_out, titles, most);
  if (titles.size() > most) titles.back() = "more";
  return listing(titles, "and");
}

const Tensor* names_in_field(const Model& model, std::string_view field, std::optional<std::size_t> width) {
  const Value* names = optional_field(model.fields(), field);
  const bool fits = names != nullptr && names->type() == ValueType::tensor &&
                    names->tensor().dtype() == DType::text && names->tensor().size() == width;
  return fits ? &names->tensor() : nullptr;
}

Value list_or_null(const Tensor* labels) {
  return labels != nullptr ? Value(labels_as_list(*labels)) : Value();
}
Value text_or_null(std::string_view text) { return text.empty() ? Value() : Value(text); }

Record input_record(const InputFacts& input, bool has_name) {
  Record record{{"name", has_name ? Value(input.name) : Value()},
                {"type", input.type},
                {"may_be_missing", or_null(input.may_be_missing)},
                {"categories", list_or_null(input.categories)}};
  if (input.categories != nullptr) record.set("takes_other_categories", or_null(input.takes_others));
  if (input.gap_marker != nullptr) record.set("missing_marker", *input.gap_marker);
  return record;
}

}  // namespace

Summary::Summary(const Model& model) : model_(model), sketch_(sketch::sketch_of(model)) {
  std::map<std::size_t, CategoryLists> lists;
  sketch_.for_each_step([&](const Sketch& step) {
    for (const sketch::InputValues& values : step.input_values) {
      if (values.categories != nullptr) lists[values.input].push_back(values.categories);
      if (values.gap_marker != nullptr) gap_markers_.emplace(values.input, values.gap_marker);
    }
  });
  // Several encoders may read one input. What all of them know is safe, and so is the rest if none refuses.
  for (const auto& [input, own] : lists) categories_.emplace(input, common_categories(own, own.size()));
  trials_ = try_inputs(model, sketch_, categories_);
  for (const auto& [input, takes_others] : trials_.takes_others) {
    if (takes_others) categories_[input] = common_categories(lists.at(input), 1);
  }
}

std::string Summary::description() const {
  const Sketch& last = sketch_.last_step();
  std::string text = with_detail(last);
  if (const std::string parts = last.is_side_by_side ? steps_text(last, Sketch()) : ""; !parts.empty())
    text += fmt::format(" ({})", parts);
  const std::string before = steps_text(sketch_, last);
  return before.empty() ? text : fmt::format("{}, after {}", text, before);
}

InputFacts Summary::input(std::size_t position) const {
  InputFacts facts{.may_be_missing = position < trials_.may_be_missing.size()
                                         ? trials_.may_be_missing[position]
                                         : trials_.all_may_be_missing};
  if (const std::vector<ColumnSpec>& columns = model_.inputs().columns; position < columns.size()) {
    facts.name = columns[position].name;
    facts.type = type_of(columns[position]);
  }
  if (const auto known = categories_.find(position); known != categories_.end())
    facts.categories = &known->second;
  if (const auto others = trials_.takes_others.find(position); others != trials_.takes_others.end())
    facts.takes_others = others->second;
  if (const auto marker = gap_markers_.find(position); marker != gap_markers_.end())
    facts.gap_marker = marker->second;
  return facts;
}

std::size_t Summary::distinct_inputs() const {
  const auto end_of = [](const auto& by_input) {
    return by_input.empty() ? 0 : by_input.rbegin()->first + 1;
  };
  return std::max({model_.inputs().columns.size(), trials_.may_be_missing.size(), end_of(categories_),
                   end_of(gap_markers_)});
}

std::optional<OutputFacts> Summary::outputs() const {
  if (model_.methods().empty()) return std::nullopt;
  const Signature& signature = ModelAccess::signature(model_);
  const Method method = signature.methods.front();
  const Output output = signature.output_of(method);
  const bool predicts = method == Method::predict;
  return OutputFacts{.method = method_name(method),
                     .dtype = output.dtype,
                     .width = output.width,
                     .names = names_in_field(model_, predicts ? "targets" : "outputs", output.width),
                     .meaning = predicts ? sketch_.last_step().answer : ""};
}

Maker Summary::maker() const {
  if (has_users_fields(model_.kind())) return {};
  Maker maker{.estimator = sketch_.last_step().estimator};
  const Value* training = optional_field(model_.fields(), "training");
  const Value* producer = training != nullptr ? training->record().find("producer") : nullptr;
  if (producer != nullptr && producer->type() == ValueType::text) {
    maker.name = producer->text();
  } else {
    maker.name = origin_text(model_, "format");
    maker.is_format = true;
  }
  return maker;
}

Record Summary::record() const {
  // A tiny file can claim a billion inputs, though it cannot name them.
  constexpr std::size_t most_unnamed = std::size_t{1} << 16U;
  const bool is_named = has_names(model_.inputs().columns);
  const std::optional<std::size_t> width = model_.inputs().width;
  Record record{{"description", description()},
                {"inputs", Value()},
                {"classes", list_or_null(model_.classes() ? &*model_.classes() : nullptr)},
                {"outputs", Value()},
                {"made_by", Value()},
                {"notes", model_.notes()}};
  if (width && (is_named || *width <= most_unnamed)) {
    List inputs;
    for (std::size_t position = 0; position < *width; ++position)
      inputs.emplace_back(input_record(input(position), is_named));
    record.set("inputs", std::move(inputs));
  }
  if (const std::optional<OutputFacts> given = outputs()) {
    record.set("outputs", Record{{"method", given->method},
                                 {"dtype", dtype_name(given->dtype)},
                                 {"width", or_null(given->width)},
                                 {"names", list_or_null(given->names)},
                                 {"meaning", text_or_null(given->meaning)}});
  }
  if (const Maker made = maker(); !made.name.empty())
    record.set("made_by", Record{{"library", made.name}, {"estimator", text_or_null(made.estimator)}});
  return record;
}

List labels_as_list(const Tensor& labels) {
  List list;
  list.reserve(labels.size());
  const auto add_all = [&](auto values) { list.assign(values.begin(), values.end()); };
  if (labels.dtype() == DType::text) {
    add_all(labels.values<std::string>());
  } else if (labels.dtype() == DType::boolean) {
    add_all(labels.values<bool>());
  } else if (labels.dtype() == DType::i64) {
    add_all(labels.values<std::int64_t>());
  } else if (labels.dtype() == DType::u64) {
    add_all(labels.values<std::uint64_t>());
  } else {
    for (const double label : labels.to_doubles())
      list.push_back(is_integer(labels.dtype()) ? Value(static_cast<std::int64_t>(label)) : Value(label));
  }
  return list;
}

}  // namespace modelkeep::summary
