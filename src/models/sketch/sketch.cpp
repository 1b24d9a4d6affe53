#include "models/sketch/sketch.h"

#include <algorithm>
#include <utility>

#include "models/kind.h"
#include "models/sketch/sketchers.h"

namespace modelkeep::sketch {
namespace {

/// A kind that no file lists is shown under its own name.
Sketcher sketcher_of(std::string_view kind) {
  const Sketcher* found = find_sketcher(kind);
  return found != nullptr ? *found : Sketcher{kind, kind};
}

double values_in(const Value& value) {
  double count = value.type() == ValueType::tensor ? static_cast<double>(value.tensor().size()) : 1;
  if (value.type() == ValueType::list) {
    for (const Value& item : value.list()) count += values_in(item);
  } else if (value.type() == ValueType::record) {
    for (const Field& field : value.record()) count += values_in(field.value);
  }
  return count;
}

/// `training` and `origin` are free in form, so their members may be of any type.
std::string_view free_text(const Record& fields, std::string_view record, std::string_view name) {
  const Value* found = optional_field(fields, record);
  const Value* member = found != nullptr ? found->record().find(name) : nullptr;
  return member != nullptr && member->type() == ValueType::text ? member->text() : std::string_view();
}

Sketch begin_sketch(const Sketcher& sketcher, const Record& fields) {
  const std::string_view estimator = free_text(fields, "training", "estimator");
  return {.title = std::string(sketcher.title),
          .estimator = clipped(estimator.empty() ? free_text(fields, "origin", "type") : estimator)};
}

Sketch sketch_fields(const Sketcher& sketcher, const Record& fields, Features inputs) {
  Sketch sketch = begin_sketch(sketcher, fields);
  sketch.inputs = std::move(inputs);
  for (const Field& field : fields) {
    if (field.name != "probes" && field.name != "training") sketch.row_cost += values_in(field.value);
  }
  if (sketcher.complete != nullptr) sketcher.complete(fields, sketch);
  return sketch;
}

}  // namespace

std::size_t Diagram::add(Box box) {
  boxes.push_back(std::move(box));
  return boxes.size() - 1;
}

const Sketch& Sketch::last_step() const { return ends_in_answer ? parts.back().last_step() : *this; }

void Sketch::for_each_step(FunctionRef<void(const Sketch&)> visit) const {
  visit(*this);
  for (const Sketch& part : parts) part.for_each_step(visit);
}

const Sketcher* find_sketcher(std::string_view kind) {
  static const std::vector<Sketcher> all = [] {
    std::vector<Sketcher> joined;
    for (const auto family :
         {classical_sketchers, column_sketchers, composite_sketchers, network_sketchers, tree_sketchers}) {
      for (const Sketcher& sketcher : family()) joined.push_back(sketcher);
    }
    return joined;
  }();
  const auto found = std::ranges::find(all, kind, &Sketcher::kind);
  return found != all.end() ? &*found : nullptr;
}

Sketch sketch_of(const Model& model) {
  const Sketcher sketcher = sketcher_of(model.kind());
  const Record& fields = model.fields();
  if (sketcher.only_holds_data) {
    Sketch sketch{.title = std::string(sketcher.title)};
    sketcher.complete(fields, sketch);
    return sketch;
  }
  if (ModelAccess::signature(model).cannot_run.empty())
    return sketch_fields(sketcher, fields, Features::of_inputs(model.inputs()));
  Sketch sketch = begin_sketch(sketcher, fields);
  const bool has_learned =
      model.inputs().width || !free_text(fields, "origin", "cannot_run").empty() ||
      std::ranges::any_of(fields, [](const Field& field) { return field.value.type() == ValueType::tensor; });
  sketch.detail = has_learned ? "cannot run as it is" : "not fitted";
  return sketch;
}

Sketch sketch_entry(const Record& entry, Features inputs) {
  return sketch_fields(sketcher_of(entry.at("kind").text()), entry.at("fields").record(), std::move(inputs));
}

}  // namespace modelkeep::sketch
