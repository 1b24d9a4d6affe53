#include "modelkeep/sequential.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/lazy.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/network/architecture.h"
#include "models/network/binding.h"
#include "models/network/dialects/dialect.h"
#include "models/network/layers/settings.h"
#include "models/network/network.h"
#include "models/network/planning.h"

namespace modelkeep {
namespace {

/// Weights from a network that reads them in another way would give other answers here.
void require_same_options(const network::Description& ours, const network::Description& theirs) {
  if (ours.dialect != theirs.dialect) return;
  for (const auto& [name, choices] : ours.dialect->options) {
    if (ours.option(name) == theirs.option(name)) continue;
    throw StructureMismatch(expected_found(choices[ours.option(name)], choices[theirs.option(name)]),
                            {.field = std::string(name)});
  }
}

}  // namespace

struct Sequential::State {
  explicit State(Record network) : fields(std::move(network)) {
    network::check_unfinished(network::describe(fields));
  }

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
  std::vector<std::string> known{"conventions"};
  for (const network::Dialect* dialect : network::all_dialects()) {
    for (const network::DialectOption& option : dialect->options) known.emplace_back(option.name);
  }
  for (const auto& [name, value] : options) {
    if (std::ranges::count(known, name) == 0)
      throw UnsupportedFormat(expected_found(listing(known), in_quotes(name)), {.field = "options"});
    fields.set(name, value);
  }
  fields.set("layers", List());
  state_ = std::make_shared<const State>(std::move(fields));
}

Sequential::Sequential(const Model& network) {
  if (!network::is_network(network))
    throw StructureMismatch(expected_found("a model of kind network", network.kind()));
  Record fields = network.fields();
  // Probes hold the answers of the present weights, which the caller may replace.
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
      throw InvalidInput("the type is not a setting", {.field = fmt::format("layers[{}].type", size())});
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
  // A saved network's running statistics belong to its weights, so they replace those of an earlier load.
  Record fields = network::with_weights(state_->fields, weights, network::Statistics::of_weights);
  if (network::is_network(weights))
    require_same_options(network::describe(fields), network::describe(weights.fields()));
  state_ = std::make_shared<const State>(std::move(fields));
}

Model Sequential::model() const {
  return state_->model.get([this] { return Model("network", network::completed(state_->fields)); });
}

Tensor Sequential::predict(const Rows& rows, const WorkOptions& work) const {
  return model().predict(rows, work);
}

}  // namespace modelkeep
