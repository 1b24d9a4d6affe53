// Sketches of the kinds that are made of other models, and of those that only hold data.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "models/pipeline/step.h"
#include "models/sketch/sketchers.h"

namespace modelkeep::sketch {
namespace {

void add_part(Sketch& whole, Sketch part) {
  whole.row_cost += part.row_cost;
  whole.parts.push_back(std::move(part));
}

/// Sketches an entry that may name the columns that it takes.
Sketch sketch_branch(const Record& entry, const Features& available) {
  if (optional_field(entry, "columns") == nullptr) return sketch_entry(entry, available);
  Sketch branch = sketch_entry(entry, available.picked(values_of<std::int64_t>(entry, "columns")));
  branch.chooses_inputs = true;
  return branch;
}

void steps_in_turn(const Record& fields, Sketch& sketch) {
  sketch.row_cost = 0;
  sketch.ends_in_answer = true;
  sketch.outputs = sketch.inputs;
  for (const Value& entry : fields.at("steps").list()) {
    add_part(sketch, sketch_entry(entry.record(), sketch.outputs));
    sketch.outputs = sketch.parts.back().outputs;
  }
}

void column_transformer(const Record& fields, Sketch& sketch) {
  sketch.row_cost = 0;
  sketch.is_side_by_side = true;
  std::vector<Features> outputs;
  for (const Value& entry : fields.at("parts").list()) {
    Sketch part = sketch_branch(entry.record(), sketch.inputs);
    if (!part.outputs.width()) {
      Fields opened(entry.record());
      part.outputs = part.outputs.with_width(pipeline::open_step(opened, {})->shape().outputs.size());
    }
    // A weighted flag or code is one no more, and a weighted input no longer has its categories' values.
    const Value* weight = optional_field(entry.record(), "weight");
    const auto weighted = [](const Features& given, std::size_t column) {
      return Feature{given[column].name + " (weighted)"};
    };
    outputs.push_back(weight == nullptr || weight->number() == 1
                          ? part.outputs
                          : part.outputs.computed(part.outputs.width(), weighted));
    add_part(sketch, std::move(part));
  }
  sketch.outputs = Features::joined(std::move(outputs));
}

/// Looks through any combinations inside a member, for the first model that does the work.
const Sketch& first_worker(const Sketch& member) {
  const Sketch& last = member.last_step();
  const bool has_members = !last.parts.empty() && last.parts.front().is_side_by_side && !last.is_side_by_side;
  return has_members ? first_worker(last.parts.front().parts.front()) : last;
}

/// The members side by side, and then any model that takes their answers.
void combination(const Record& fields, Sketch& sketch) {
  Sketch members{.is_side_by_side = true, .inputs = sketch.inputs};
  for (const Value& entry : fields.at("members").list())
    add_part(members, sketch_branch(entry.record(), sketch.inputs));
  const std::size_t count = members.parts.size();
  std::size_t most_requests = count;
  for (const Field& recipe : fields.at("answers").record()) {
    if (!recipe.value.is_null())
      most_requests =
          std::max(most_requests, values_of<std::int64_t>(recipe.value.record(), "members").size());
  }
  // A recipe may ask one member many times.
  members.row_cost *= static_cast<double>(most_requests - count + 1);

  std::vector<std::string> titles;
  constexpr std::size_t titles_shown = 3;
  for (const Sketch& member : members.parts) {
    const std::string& title = first_worker(member).title;
    if (titles.size() <= titles_shown && std::ranges::count(titles, title) == 0) titles.push_back(title);
  }
  if (titles.size() > titles_shown) titles.back() = "others";
  const bool is_chain = optional_field(fields, "chain") != nullptr;
  sketch.row_cost = 0;
  if (count == 0) {
    sketch.title = "constant model";
    return;
  }
  // An importer may fuse the models of an ensemble into a single member, so "of 1 model" would mislead.
  if (count > 1) sketch.title = fmt::format("{} of {} models", is_chain ? "chain" : "combination", count);
  sketch.detail = listing(titles, "and");
  add_part(sketch, std::move(members));
  const Value* last = optional_field(fields, "final");
  if (count > 1 || last == nullptr)
    add_part(sketch,
             {.title = is_chain ? "chained answers" : "combined answers", .estimator = sketch.estimator});
  if (last != nullptr) add_part(sketch, sketch_entry(last->record(), Features({}, "answer")));
}

void saved_entries(const Record& fields, Sketch& sketch) {
  std::vector<const std::string*> names;
  for (const Field& field : fields) {
    const bool is_entry =
        field.value.type() != ValueType::tagged || !field.name.starts_with("__attributes__");
    if (is_entry) names.push_back(&field.name);
  }
  sketch.detail = names.empty()
                      ? "empty"
                      : first_few(names.size(), 5, [&](std::size_t i) { return clipped(*names[i], 40); });
}

void flat_tensors(const Record& fields, Sketch& sketch) {
  sketch.detail = counted(fields.at("tensors").record().size(), "tensor");
}

}  // namespace

std::vector<Sketcher> composite_sketchers() {
  return {{"pipeline", "pipeline", steps_in_turn},
          {"column_transformer", "column transformer", column_transformer},
          {"combination", "combination", combination},
          {"record", "saved state", saved_entries, true},
          {"tensors", "weights without an architecture", flat_tensors, true}};
}

}  // namespace modelkeep::sketch
