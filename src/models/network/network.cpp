// Joining weights to an architecture, and parting them again.
#include "models/network/network.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/sizes.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/network/layers/setting.h"
#include "models/network/plan.h"
#include "models/network/stored_shapes.h"
#include "models/network/tensor_order.h"

namespace modelkeep::network {
namespace {

// Where `origin` keeps what a plain set of tensors had besides its values.
constexpr const char* names_field = "tensor_names";
constexpr const char* metadata_field = "tensor_metadata";

void copy_field(const Record& from, const char* name, Record& to, const char* new_name) {
  if (const Value* value = from.find(name); value != nullptr && !value->is_null()) to.set(new_name, *value);
}

Record record_or_empty(const Record& record, std::string_view name) {
  const Value* value = record.find(name);
  return value != nullptr && value->type() == ValueType::record ? value->record() : Record();
}

void set_unless_empty(Record& record, const char* name, Record value) {
  if (value.empty()) {
    record.erase(name);
  } else {
    record.set(name, std::move(value));
  }
}

/// A layer's type as the crate writes it, which for Reverse includes the axis.
std::string stored_type(const Record& layer, std::size_t index) {
  const std::string& type = layer.at("type").text();
  if (type != "Reverse") return type;
  constexpr auto last = static_cast<std::int64_t>(max_sample_axes);
  return fmt::format("Reverse({})",
                     Setting(layer.find("axis"), layer_path(index, "axis")).integer(-last, last));
}

List fill_from_layers(const List& layers, const List& stored) {
  if (layers.size() != stored.size()) {
    throw StructureMismatch(expected_found(counted(layers.size(), "layer"), std::to_string(stored.size())),
                            {.field = "layers"});
  }
  List filled;
  for (std::size_t index = 0; index < layers.size(); ++index) {
    Record layer = layers[index].record();
    const Record& source = stored[index].record();
    const std::string expected = stored_type(layer, index);
    const std::string found = source.contains("axis") ? stored_type(source, index) : source.at("type").text();
    if (expected != found) {
      throw StructureMismatch(expected_found(expected, in_quotes(found)),
                              {.field = layer_path(index, "type")});
    }
    if (!record_or_empty(source, "sublayers").empty()) {
      throw UnsupportedFormat(fmt::format("cannot run a {} that has sublayers", layer.at("type").text()),
                              {.field = layer_path(index)});
    }
    set_unless_empty(layer, "weights", record_or_empty(source, "weights"));
    for (const char* statistic : running_statistics) {
      if (!layer.contains(statistic)) copy_field(source, statistic, layer, statistic);
    }
    filled.emplace_back(std::move(layer));
  }
  return filled;
}

List fill_from_tensors(const List& layers, Conventions conventions, const Record& tensors) {
  if (const auto doubt = doubt_about_order(tensors)) throw StructureMismatch(*doubt, {.field = "tensors"});
  List filled;
  std::size_t wanted = 0;
  for (std::size_t index = 0; index < layers.size(); ++index) {
    Record layer = layers[index].record();
    Record weights;
    for (std::string& name : checked_layer_type(conventions, layers[index], index).weight_names(layer)) {
      if (wanted < tensors.size()) weights.set(std::move(name), tensors.begin()[wanted].value);
      ++wanted;
    }
    set_unless_empty(layer, "weights", std::move(weights));
    filled.emplace_back(std::move(layer));
  }
  if (wanted != tensors.size()) {
    throw StructureMismatch(expected_found(counted(wanted, "tensor"), std::to_string(tensors.size())),
                            {.field = "tensors"});
  }
  return filled;
}

Record origin_of_tensors(const Record& fields) {
  Record origin = record_or_empty(fields, "origin");
  std::vector<std::string> names;
  bool numbered = true;
  for (const Field& tensor : fields.at("tensors").record()) {
    numbered = numbered && tensor.name == std::to_string(names.size());
    names.push_back(tensor.name);
  }
  if (!numbered) origin.set(names_field, Tensor(std::move(names)));
  copy_field(fields, "metadata", origin, metadata_field);
  return origin;
}

void warn_of_missing_statistics(const List& layers) {
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const Record& layer = layers[index].record();
    if (layer.at("type").text() != "BatchNorm1d") continue;
    std::vector<std::string> assumed;
    if (!layer.contains("running_mean")) assumed.emplace_back("running_mean 0");
    if (!layer.contains("running_var")) assumed.emplace_back("running_var 1");
    if (assumed.empty()) continue;
    warn(fmt::format(
        "{}: GRX files do not hold BatchNorm1d's running statistics; using {}, as the gem does after "
        "loading. Put the trained ones in the architecture.",
        layer_path(index), listing(assumed, "and")));
  }
}

/// GRX files name no tensors, so named ones come from a library that does not share the gem's reading.
void warn_of_assumed_layout(const Record& network, const Record& tensors) {
  const auto is_named = [](const Field& tensor) {
    return tensor.name.find_first_not_of("0123456789") != std::string::npos;
  };
  const auto depends_on_layout = [](const Value& layer) {
    const std::optional<Shape> shape = weight_shape(layer.record(), "weight");
    return layer.record().at("type").text() == "Linear" && shape && std::ranges::min(*shape) > 1;
  };
  if (network.contains("linear_layout") || std::ranges::none_of(tensors, is_named) ||
      std::ranges::none_of(layers_of(network), depends_on_layout)) {
    return;
  }
  warn(
      "these tensors are not from a GRX file, but Linear reads them as the gem does; state linear_layout: "
      "\"documented\" for row-major [out, in] weights such as PyTorch's, or else \"gem\"");
}

/// A wrong stride or padding need not upset any weight's shape, but the file's own notes can show it.
void compare_with_stored_shapes(const Record& network) {
  Plan plan = make_plan(network, input_shape_of(network).value_or(Shape()));
  std::vector<Shape>& shapes = plan.layer_inputs;
  shapes.push_back(plan.output_shape);
  for (std::size_t index = 0; index + 1 < shapes.size(); ++index) {
    const std::optional<Shape> built = built_input(network, index);
    if (built && built->size() == shapes[index].size() && !shape_matches(shapes[index], *built)) {
      throw ShapeMismatch(expected_found("a layer built for samples of shape " + shape_text(shapes[index]),
                                         shape_text(*built)),
                          {.field = layer_path(index)});
    }
    // The crate never reads these texts, and some releases print a depthwise layer's channels wrongly.
    const LayerType& type = checked_layer_type(conventions_of(network), layers_of(network)[index], index);
    std::optional<Shape> printed = printed_output(network, index);
    if (!printed || printed->empty() || !(type.accepts("stride") || type.accepts("strides"))) continue;
    printed->back() = any_extent;
    if (!shape_matches(shapes[index + 1], *printed)) {
      warn(
          fmt::format("{}: the architecture gives this {} an output of {}, but the file notes {}; check "
                      "input_shape, strides and padding",
                      layer_path(index), type.name, shape_text(shapes[index + 1]), shape_text(*printed)));
      return;
    }
  }
}

Model as_tensors(const Record& network) {
  List values;
  for (std::size_t index = 0; index < layers_of(network).size(); ++index) {
    const Value& layer = layers_of(network)[index];
    const Record weights = record_or_empty(layer.record(), "weights");
    for (const WeightName& weight : checked_layer_type(Conventions::grx, layer, index).weights) {
      if (const Value* value = weights.find(weight.name)) values.push_back(*value);
    }
  }
  Record origin = record_or_empty(network, "origin");
  const Value* names = origin.find(names_field);
  const bool named = names != nullptr && names->type() == ValueType::tensor &&
                     names->tensor().dtype() == DType::text && names->tensor().size() == values.size();
  Record tensors;
  for (std::size_t i = 0; i < values.size(); ++i) {
    tensors.set(named ? names->tensor().values<std::string>()[i] : std::to_string(i), values[i]);
  }
  if (tensors.size() != values.size())
    throw InvalidInput("a name is repeated", {.field = "origin.tensor_names"});
  Record fields{{"tensors", std::move(tensors)}};
  copy_field(origin, metadata_field, fields, "metadata");
  origin.erase(names_field);
  origin.erase(metadata_field);
  set_unless_empty(fields, "origin", std::move(origin));
  return {"tensors", std::move(fields)};
}

Model as_layer_weights(const Record& network) {
  List layers;
  for (const Value& layer : layers_of(network)) {
    const Record stored = record_or_empty(layer.record(), "weights");
    Record weights;
    for (const WeightName& weight : checked_layer_type(Conventions::rustyml, layer, layers.size()).weights) {
      copy_field(stored, weight.name.c_str(), weights, weight.name.c_str());
    }
    Record bare{{"type", stored_type(layer.record(), layers.size())}};
    set_unless_empty(bare, "weights", std::move(weights));
    layers.emplace_back(std::move(bare));
  }
  Record fields{{"layers", std::move(layers)}};
  copy_field(network, "origin", fields, "origin");
  return {"network_weights", std::move(fields)};
}

}  // namespace

Model flat_record_as_tensors(const Model& model) {
  const auto is_tensor = [](const Field& field) { return field.value.type() == ValueType::tensor; };
  if (model.kind() != "record" || !std::ranges::all_of(model.fields(), is_tensor)) return model;
  return {"tensors", {{"tensors", model.fields()}}};
}

Model weights_of(const Model& model) {
  if (model.kind() != "network") return flat_record_as_tensors(model);
  if (model.classes())
    throw UnsupportedFormat("a file of weights cannot hold class labels", {.field = "classes"});
  const Record& network = model.fields();
  return conventions_of(network) == Conventions::grx ? as_tensors(network) : as_layer_weights(network);
}

Record with_weights(Record architecture, const Model& model) {
  const Model weights = flat_record_as_tensors(model);
  const Record& source = weights.fields();
  const bool flat = weights.kind() == "tensors";
  if (!flat && weights.kind() != "network_weights" && weights.kind() != "network") {
    throw StructureMismatch(expected_found("the weights of a network", "a model of kind " + weights.kind()));
  }
  const Conventions native = flat                          ? Conventions::grx
                             : weights.kind() == "network" ? conventions_of(source)
                                                           : Conventions::rustyml;
  const Conventions conventions = conventions_of(architecture, native);
  const List layers = layers_of(architecture);
  for (std::size_t index = 0; index < layers.size(); ++index) {
    static_cast<void>(checked_layer_type(conventions, layers[index], index));
  }
  architecture.set("conventions", conventions_name(conventions));
  architecture.set("layers", flat ? fill_from_tensors(layers, conventions, source.at("tensors").record())
                                  : fill_from_layers(layers, source.at("layers").list()));
  Record origin = flat ? origin_of_tensors(source) : record_or_empty(source, "origin");
  set_unless_empty(architecture, "origin", conventions == native ? std::move(origin) : Record());
  if (const auto stored = stored_input(source); stored && !architecture.contains("input_shape")) {
    architecture.set("input_shape", size_list(*stored));
  }
  Record network = completed(architecture);
  if (weights.kind() == "network_weights") compare_with_stored_shapes(network);
  if (flat) warn_of_assumed_layout(network, source.at("tensors").record());
  warn_of_missing_statistics(layers_of(network));
  return network;
}

Record completed(const Record& network) {
  const std::optional<Shape> input_shape = input_shape_of(network);
  if (!input_shape) {
    throw InvalidInput("must be given, since the first layer does not show it", {.field = "input_shape"});
  }
  static_cast<void>(make_plan(network, *input_shape));
  Record ordered{{"conventions", conventions_name(conventions_of(network))},
                 {"input_shape", size_list(*input_shape)}};
  for (const Field& field : network) {
    if (!ordered.contains(field.name)) ordered.set(field.name, field.value);
  }
  return ordered;
}

}  // namespace modelkeep::network
