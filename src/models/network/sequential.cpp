#include "modelkeep/sequential.h"

#include <fmt/core.h>

#include "core/lazy.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/network/architecture.h"
#include "models/network/network.h"
#include "models/network/plan.h"

namespace modelkeep {
namespace {

std::string linear_layout_of(const Record& network) {
  const Value* layout = network.find("linear_layout");
  return layout != nullptr ? layout->text() : "gem";
}

/// A saved network's running statistics belong to its weights, so they replace those of an earlier load.
void take_statistics(const Record& source, Record& fields) {
  List layers = network::layers_of(fields);
  for (std::size_t index = 0; index < layers.size(); ++index) {
    Record layer = layers[index].record();
    for (const char* name : network::running_statistics) {
      if (const Value* value = network::layers_of(source)[index].record().find(name)) layer.set(name, *value);
    }
    layers[index] = std::move(layer);
  }
  fields.set("layers", std::move(layers));
}

}  // namespace

struct Sequential::State {
  explicit State(Record network) : fields(std::move(network)) { network::check_unfinished(fields); }

  [[nodiscard]] const Record& layer(std::size_t index) const {
    const List& layers = network::layers_of(fields);
    if (index >= layers.size()) {
      throw InvalidInput(
          fmt::format("there is no layer {} in a network of {}", index, counted(layers.size(), "layer")));
    }
    return layers[index].record();
  }

  Record fields;
  Lazy<Model> model;
};

Sequential::Sequential() : state_(std::make_shared<const State>(Record{{"layers", List()}})) {}

Sequential::Sequential(const Shape& input_shape, const Record& options) {
  Record fields{{"input_shape", network::size_list(input_shape)}};
  for (const auto& [name, value] : options) {
    if (name != "conventions" && name != "linear_layout") {
      throw UnsupportedFormat(expected_found("conventions or linear_layout", in_quotes(name)),
                              {.field = "options"});
    }
    fields.set(name, value);
  }
  fields.set("layers", List());
  state_ = std::make_shared<const State>(std::move(fields));
}

Sequential::Sequential(const Model& network) {
  if (network.kind() != "network")
    throw StructureMismatch(expected_found("a model of kind network", network.kind()));
  Record fields = network.fields();
  // They hold the answers of the present weights.
  fields.erase("probes");
  state_ = std::make_shared<const State>(std::move(fields));
}

Sequential Sequential::from_architecture(const std::string& architecture) {
  Sequential network;
  network.state_ = std::make_shared<const State>(read_architecture(architecture));
  return network;
}

Sequential& Sequential::add(const std::string& type, const Record& settings) {
  Record layer{{"type", type}};
  for (const auto& [name, value] : settings) {
    if (name == "type")
      throw InvalidInput("the type is not a setting", {.field = network::layer_path(size(), name)});
    layer.set(name, value);
  }
  Record fields = state_->fields;
  List layers = network::layers_of(fields);
  layers.emplace_back(std::move(layer));
  fields.set("layers", std::move(layers));
  fields.erase("origin");
  state_ = std::make_shared<const State>(std::move(fields));
  return *this;
}

std::size_t Sequential::size() const { return network::layers_of(state_->fields).size(); }

Record Sequential::weights(std::size_t layer) const {
  const Value* weights = state_->layer(layer).find("weights");
  return weights != nullptr ? weights->record() : Record();
}

void Sequential::set_weights(std::size_t layer, const Record& weights) {
  Record changed = state_->layer(layer);
  if (weights.empty() && !changed.contains("weights")) return;
  changed.set("weights", weights);
  Record fields = state_->fields;
  List layers = network::layers_of(fields);
  layers[layer] = std::move(changed);
  fields.set("layers", std::move(layers));
  state_ = std::make_shared<const State>(std::move(fields));
}

void Sequential::set_weights(const Model& weights, const WorkOptions& work) {
  const WorkScope scope(work);
  Record fields = network::with_weights(state_->fields, weights);
  if (weights.kind() == "network") {
    const std::string expected = linear_layout_of(fields);
    if (const std::string found = linear_layout_of(weights.fields()); found != expected)
      throw StructureMismatch(expected_found(expected, found), {.field = "linear_layout"});
    take_statistics(weights.fields(), fields);
  }
  state_ = std::make_shared<const State>(std::move(fields));
}

Model Sequential::model() const {
  return state_->model.get([this] { return Model("network", network::completed(state_->fields)); });
}

Tensor Sequential::predict(const Rows& rows, const WorkOptions& work) const {
  return model().predict(rows, work);
}

}  // namespace modelkeep
