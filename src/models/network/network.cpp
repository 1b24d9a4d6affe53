#include "models/network/network.h"

#include <algorithm>

#include "core/saved_state.h"
#include "core/text.h"
#include "modelkeep/error.h"
#include "models/network/dialects/dialect.h"
#include "models/network/stored_fields.h"

namespace modelkeep::network {
namespace {

/// A layer's weights in the order of the file, whatever order they were set in.
Record ordered_weights(const LayerDescription& layer) {
  Record weights;
  for (const WeightName& weight : layer.type->weights)
    copy_field(layer.weights(), weight.name, weights, weight.name);
  return weights;
}

Model as_tensors(const Description& network) {
  List values;
  network.for_each_layer([&](const LayerDescription& layer) {
    for (const Field& weight : ordered_weights(layer)) values.push_back(weight.value);
  });
  Record origin = record_or_empty(*network.fields, "origin");
  const Value* names = origin.find(tensor_names_field);
  const bool named = names != nullptr && names->type() == ValueType::tensor &&
                     names->tensor().dtype() == DType::text && names->tensor().size() == values.size();
  Record tensors;
  for (std::size_t i = 0; i < values.size(); ++i) {
    tensors.set(named ? names->tensor().values<std::string>()[i] : std::to_string(i), values[i]);
  }
  if (tensors.size() != values.size())
    throw InvalidInput("a name is repeated", {.field = "origin.tensor_names"});
  Record fields{{"tensors", std::move(tensors)}};
  copy_field(origin, tensor_metadata_field, fields, "metadata");
  origin.erase(tensor_names_field);
  origin.erase(tensor_metadata_field);
  set_unless_empty(fields, "origin", std::move(origin));
  return {"tensors", std::move(fields)};
}

bool holds_weights(const LayerDescription& layer) {
  bool found = false;
  layer.for_each_layer([&](const LayerDescription& part) { found |= !part.weights().empty(); });
  return found;
}

/// An architecture lists sublayers in the order in which they run, and may add ones that stand for a custom
/// layer's own code. If there are notes on the file that the layer came from, they restore the file's list.
Record bare_layer(const Dialect& dialect, const LayerDescription& layer, const Value* notes) {
  Record all;
  for (const LayerDescription& sublayer : layer.sublayers) {
    const Value* inner = sublayer_notes(notes, sublayer.key);
    if (notes == nullptr || inner != nullptr || holds_weights(sublayer))
      all.set(sublayer.key, bare_layer(dialect, sublayer, inner));
  }
  Record sublayers;
  if (const Value* noted = member(notes, "sublayers");
      noted != nullptr && noted->type() == ValueType::record) {
    for (const Field& field : noted->record()) copy_field(all, field.name, sublayers, field.name);
  }
  for (const Field& field : all) sublayers.set(field.name, field.value);

  Record bare{{"type", dialect.type_in_files(layer)}};
  set_unless_empty(bare, "weights", ordered_weights(layer));
  set_unless_empty(bare, "sublayers", std::move(sublayers));
  return bare;
}

Model as_layer_weights(const Description& network) {
  List layers;
  for (const LayerDescription& layer : network.layers)
    layers.emplace_back(bare_layer(*network.dialect, layer, layer_notes(*network.fields, layers.size())));
  Record fields{{"layers", std::move(layers)}};
  copy_field(*network.fields, "origin", fields, "origin");
  return {"network_weights", std::move(fields)};
}

}  // namespace

bool is_network(const Model& model) { return model.kind() == "network" || model.kind() == "graph"; }

Model network_model(Record fields) {
  const std::string_view kind = fields.contains("nodes") ? "graph" : "network";
  return {kind, std::move(fields)};
}

bool is_network_of(const Model& model, std::string_view dialect) {
  return is_network(model) && native_dialect(model, "a network").name == dialect;
}

const Dialect& native_dialect(const Model& model, std::string_view expected) {
  if (is_network(model)) {
    Fields fields(model.fields());
    return dialect_of(fields);
  }
  for (const Dialect* dialect : all_dialects()) {
    if (dialect->weights_kind == model.kind()) return *dialect;
  }
  throw StructureMismatch(expected_found(expected, "a model of kind " + model.kind()));
}

Model flat_record_as_tensors(const Model& model) {
  const auto is_tensor = [](const Field& field) { return field.value.type() == ValueType::tensor; };
  if (model.kind() != "record") return model;
  Record values = saved_state::plain_fields(model.fields());
  if (!std::ranges::all_of(values, is_tensor)) return model;
  return Model("tensors", {{"tensors", std::move(values)}});
}

Model weights_of(const Model& model) {
  if (!is_network(model)) return flat_record_as_tensors(model);
  if (model.classes())
    throw UnsupportedFormat("a file of weights cannot hold class labels", {.field = "classes"});
  const Description network = describe(model.fields());
  return network.dialect->weights_kind == "tensors" ? as_tensors(network) : as_layer_weights(network);
}

bool needs_upgrade(const Model& weights) {
  return std::ranges::any_of(all_dialects(),
                             [&](const Dialect* dialect) { return dialect->needs_upgrade(weights); });
}

bool has_statistics(const Model& model) {
  if (!is_network(model)) return false;
  const Description network = describe(model.fields());
  bool found = false;
  network.for_each_layer([&](const LayerDescription& layer) {
    for (const std::string& statistic : network.dialect->statistics)
      found |= layer.record->contains(statistic);
  });
  return found;
}

}  // namespace modelkeep::network
