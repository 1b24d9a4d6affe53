// The public class Sequential, with which a network is built in code and given its weights. It holds the
// fields of a network that may be unfinished. A change makes a new State from changed fields and checks it,
// so a call that throws leaves the network as it was. The Model is made only when it is first needed.

#include "modelkeep/sequential.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/lazy.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/network/architecture.h"
#include "models/network/binding.h"
#include "models/network/dialects/dialect.h"
#include "models/network/layers/settings.h"
#include "models/network/network.h"
#include "models/network/partial_binding.h"
#include "models/network/planning.h"
#include "models/network/stored_fields.h"
#include "models/network/weight_checks.h"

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

const network::LayerDescription& layer_at(const network::Description& network, std::size_t index) {
  if (index < network.layers.size()) return network.layers[index];
  throw InvalidInput(
      fmt::format("there is no layer {} in a network of {}", index, counted(network.layers.size(), "layer")));
}

/// What the tensors of `part` start with among those of `layer`: nothing, or a sublayer's keys, as in "up.".
std::string prefix_within(const network::LayerDescription& layer, const network::LayerDescription& part) {
  return (part.address + ".").substr(layer.address.size() + 1);
}

/// Only a partial load may leave a layer with some of its weights.
void require_whole_layer(const Record& fields, std::size_t index) {
  const network::Description network = network::describe(fields);
  static_cast<void>(network::check_weights(network));
  network.layers[index].for_each_layer([](const auto& part) { network::require_all_weights(part); });
}

}  // namespace

struct Sequential::State {
  explicit State(Record record) : fields(std::move(record)), description(network::describe(fields)) {
    network::check_unfinished(description);
  }

  Record fields;
  network::Description description;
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
    throw StructureMismatch(expected_found("a model of kind network or graph", network.kind()));
  Record fields = network.fields();
  // Probes hold the answers of the present weights, which the caller may replace.
  fields.erase("probes");
  state_ = std::make_shared<const State>(std::move(fields));
}

Sequential Sequential::from_architecture(const std::string& architecture, const WorkOptions& work) {
  const WorkScope scope(work);
  Sequential network;
  network.state_ = std::make_shared<const State>(read_architecture(architecture));
  return network;
}

Sequential& Sequential::add(const std::string& type, const Record& settings) {
  if (state_->description.wiring.is_stated())
    throw InvalidInput("a layer cannot be appended to a graph; add it to the architecture, with its node");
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
  if (settings.contains("weights")) require_whole_layer(fields, size());
  state_ = std::make_shared<const State>(std::move(fields));
  return *this;
}

std::size_t Sequential::size() const { return network::layers_of(state_->fields).size(); }

Record Sequential::weights(std::size_t layer) const {
  const network::LayerDescription& whole = layer_at(state_->description, layer);
  Record tensors;
  whole.for_each_layer([&](const network::LayerDescription& part) {
    for (const auto& [name, tensor] : part.weights()) tensors.set(prefix_within(whole, part) + name, tensor);
  });
  return tensors;
}

void Sequential::set_weights(std::size_t layer, const Record& weights) {
  const network::LayerDescription& whole = layer_at(state_->description, layer);
  if (weights.empty() && this->weights(layer).empty()) return;
  // For each sublayer's prefix, its tensors. A tensor that no sublayer claims is left to the layer itself.
  std::map<std::string, Record> by_prefix;
  whole.for_each_layer(
      [&](const network::LayerDescription& part) { by_prefix[prefix_within(whole, part)] = {}; });
  for (const auto& [name, tensor] : weights) {
    const std::string prefix = name.substr(0, name.rfind('.') + 1);
    const std::string owner = by_prefix.contains(prefix) ? prefix : "";
    by_prefix[owner].set(name.substr(owner.size()), tensor);
  }
  List layers = network::layers_of(state_->fields);
  layers[layer] = whole.changed([&](const network::LayerDescription& part, Record& record) {
    network::set_unless_empty(record, "weights", by_prefix[prefix_within(whole, part)]);
  });
  Record fields = state_->fields;
  fields.set("layers", std::move(layers));
  require_whole_layer(fields, layer);
  state_ = std::make_shared<const State>(std::move(fields));
}

LoadReport Sequential::set_partial_weights(const Model& weights, const WorkOptions& work) {
  const WorkScope scope(work);
  if (network::is_network(weights))
    require_same_options(state_->description, network::describe(weights.fields()));
  LoadReport report;
  state_ = std::make_shared<const State>(network::with_matching_weights(state_->fields, weights, report));
  return report;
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
  return state_->model.get([this] { return network::network_model(network::completed(state_->fields)); });
}

Tensor Sequential::predict(const Rows& rows, const WorkOptions& work) const {
  return model().predict(rows, work);
}

}  // namespace modelkeep
