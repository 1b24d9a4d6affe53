// What a model takes and gives.

#include <algorithm>
#include <optional>

#include "arguments.h"
#include "array.h"
#include "call.h"
#include "handle.h"
#include "modelkeep/inspect.h"

namespace modelkeep::c {
namespace {

modelkeep_dtype input_code(ColumnType type) {
  if (type == ColumnType::unused) return MODELKEEP_UNUSED;
  return type == ColumnType::text ? MODELKEEP_TEXT : MODELKEEP_F64;
}

/// The members of the base point into this object and into the model.
class Description : public modelkeep_description {
 public:
  explicit Description(const Model& model) : modelkeep_description{}, methods_(model.methods()) {
    kind = model.kind().c_str();
    // It gives one number for all the rows, and needs their targets.
    std::erase(methods_, "score");
    for (const std::string& method : methods_) method_list_.push_back(method.c_str());
    method_count = method_list_.size();
    methods = method_list_.data();

    const Inputs& inputs = model.inputs();
    for (const ColumnSpec& column : inputs.columns) {
      names_.push_back(text_of(column.name));
      types_.push_back(input_code(column.type));
    }
    input_count = types_.empty() ? inputs.width.value_or(0) : types_.size();
    if (std::ranges::any_of(names_, &modelkeep_text::size)) input_names = names_.data();
    if (!types_.empty()) input_types = types_.data();

    if (model.classes()) classes = &classes_.emplace(*model.classes());
  }

 private:
  std::vector<std::string> methods_;
  std::vector<const char*> method_list_;
  std::vector<modelkeep_text> names_;
  std::vector<modelkeep_dtype> types_;
  std::optional<Array> classes_;
};

}  // namespace
}  // namespace modelkeep::c

using namespace modelkeep::c;

modelkeep_code modelkeep_describe(const modelkeep_model* model, const modelkeep_description** description,
                                  modelkeep_report** report) {
  clear(description);
  return guarded(report, [&](Call&) {
    required(description, "description");
    const std::scoped_lock lock(required(model, "model")->mutex);
    if (!model->description) model->description = std::make_shared<const Description>(model->model);
    *description = model->description.get();
  });
}

modelkeep_code modelkeep_summarize(const modelkeep_model* model, const char** json,
                                   modelkeep_report** report) {
  clear(json);
  return guarded(report, [&](Call&) {
    required(json, "json");
    const std::scoped_lock lock(required(model, "model")->mutex);
    if (model->summary.empty()) model->summary = modelkeep::to_json(modelkeep::summarize(model->model));
    *json = model->summary.c_str();
  });
}
