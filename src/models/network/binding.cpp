#include "models/network/binding.h"

#include <fmt/format.h>

#include "core/text.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/network/dialects/dialect.h"
#include "models/network/layers/settings.h"
#include "models/network/network.h"
#include "models/network/planning.h"
#include "models/network/stored_fields.h"
#include "models/network/tensor_binding.h"

namespace modelkeep::network {
namespace {

Record bind_layer(const Dialect& dialect, const LayerDescription& layer, const Record& stored,
                  Statistics statistics);

Record bind_sublayers(const Dialect& dialect, const LayerDescription& layer, const Record& stored,
                      Statistics statistics) {
  if (const Record own = record_or_empty(stored, "weights"); !own.empty()) {
    throw UnsupportedFormat(
        fmt::format(
            "cannot run {}: it has the array {} of its own, and only its program knows what to do with that",
            in_quotes(stored.at("type").text()), in_quotes(own.begin()->name)),
        {.field = layer.path});
  }
  const Record in_file = record_or_empty(stored, "sublayers");
  for (const Field& sublayer : in_file) {
    if (layer.record->at("sublayers").record().contains(sublayer.name)) continue;
    throw StructureMismatch(fmt::format("the file also has the sublayer {}", in_quotes(sublayer.name)),
                            {.field = layer["sublayers"].path()});
  }
  Record bound;
  for (const LayerDescription& sublayer : layer.sublayers) {
    // A sublayer that the file lacks stands for the custom layer's own code, and so gets no weights.
    const Value* found = in_file.find(sublayer.key);
    const Record weightless{{"type", dialect.type_in_files(sublayer)}};
    bound.set(sublayer.key,
              bind_layer(dialect, sublayer, found != nullptr ? found->record() : weightless, statistics));
  }
  return bound;
}

Record bind_layer(const Dialect& dialect, const LayerDescription& layer, const Record& stored,
                  Statistics statistics) {
  const std::string expected = dialect.type_in_files(layer);
  if (const std::string& found = stored.at("type").text(); found != expected)
    throw StructureMismatch(expected_found(expected, in_quotes(found)), {.field = layer["type"].path()});
  Record bound = *layer.record;
  if (layer.is_custom()) return bound.set("sublayers", bind_sublayers(dialect, layer, stored, statistics));
  if (!record_or_empty(stored, "sublayers").empty()) {
    throw UnsupportedFormat(
        fmt::format("the file's {} is a custom layer; list its `sublayers`", layer.type->name),
        {.field = layer.path});
  }
  set_unless_empty(bound, "weights", record_or_empty(stored, "weights"));
  for (const std::string& name : dialect.statistics) {
    if (statistics == Statistics::of_weights || !bound.contains(name)) copy_field(stored, name, bound, name);
  }
  return bound;
}

List bind_layers(const Description& network, const List& stored, Statistics statistics) {
  if (network.layers.size() != stored.size()) {
    throw StructureMismatch(
        expected_found(counted(network.layers.size(), "layer"), std::to_string(stored.size())),
        {.field = "layers"});
  }
  List bound;
  for (const LayerDescription& layer : network.layers)
    bound.emplace_back(bind_layer(*network.dialect, layer, stored[bound.size()].record(), statistics));
  return bound;
}

void warn_of_wiring(const Description& network, const Model& weights) {
  if (weights.fields().contains("nodes") && !network.wiring.is_stated())
    warn(
        "these weights come from a graph, but the architecture has no `nodes`, so its layers run as a chain");
  std::vector<std::string> unapplied;
  network.for_each_layer([&](const LayerDescription& layer) {
    if (!layer.is_applied) unapplied.push_back(layer.path);
  });
  if (!unapplied.empty()) warn(fmt::format("no node applies {}", listing(unapplied)));
}

}  // namespace

List stored_layers(const Model& weights) {
  if (!is_network(weights)) return weights.fields().at("layers").list();
  const Description network = describe(weights.fields());
  return network.changed_layers([&](const LayerDescription& layer, Record& record) {
    record.set("type", network.dialect->type_in_files(layer));
  });
}

Record with_weights(Record architecture, const Model& model, Statistics statistics) {
  Model weights = flat_record_as_tensors(model);
  const Dialect& native = native_dialect(weights, "the weights of a network");
  if (native.needs_upgrade(weights)) native.upgrade(architecture, weights);
  const Record& source = weights.fields();
  Fields stated(architecture);
  const Dialect& dialect = dialect_of(stated, native);
  architecture.set("conventions", dialect.name);
  if (native.stored_input != nullptr && !architecture.contains("input_shape") &&
      !architecture.contains("nodes")) {
    if (const auto shape = native.stored_input(source)) architecture.set("input_shape", size_list(*shape));
  }

  Record origin = record_or_empty(source, "origin");
  const Description unbound = describe(architecture);
  architecture.set("layers", weights.kind() == "tensors"
                                 ? bind_tensors(unbound, source, origin)
                                 : bind_layers(unbound, stored_layers(weights), statistics));
  // `origin` describes a file of the weights' own dialect, which a network of another cannot be saved as.
  set_unless_empty(architecture, "origin", &dialect == &native ? std::move(origin) : Record());
  Record fields = completed(architecture);
  const Description network = describe(fields);
  dialect.check_binding(network, weights);
  warn_of_wiring(network, weights);
  return fields;
}

Record completed(const Record& fields) {
  const Description network = describe(fields);
  if (!network.input_shape)
    throw InvalidInput("must be given, since the first layer does not show it", {.field = "input_shape"});
  static_cast<void>(plan_network(network, *network.input_shape));
  Record ordered{{"conventions", network.dialect->name}};
  if (!network.wiring.is_stated()) ordered.set("input_shape", size_list(*network.input_shape));
  for (const Field& field : fields) {
    if (!ordered.contains(field.name)) ordered.set(field.name, field.value);
  }
  return ordered;
}

}  // namespace modelkeep::network
