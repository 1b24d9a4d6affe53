#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/dtype.h"
#include "core/sizes.h"
#include "core/text.h"
#include "io/json_text.h"
#include "modelkeep/error.h"
#include "modelkeep/sequential.h"
#include "models/network/network.h"
#include "models/network/plan.h"
#include "models/network/stored_shapes.h"

namespace modelkeep {
namespace network {
namespace {

void append_json(std::string& out, const Value& value);

template <class Items, class Append>
void append_each(std::string& out, const Items& items, std::string_view separator, const Append& append) {
  std::string_view before;
  for (const auto& item : items) {
    out += std::exchange(before, separator);
    append(item);
  }
}

void append_list(std::string& out, const List& list, bool line_each) {
  out += line_each ? "[\n    " : "[";
  append_each(out, list, line_each ? ",\n    " : ", ", [&](const Value& item) { append_json(out, item); });
  out += line_each ? "\n  ]" : "]";
}

void append_record(std::string& out, const Record& record, bool is_document) {
  out += is_document ? "{\n  " : "{";
  append_each(out, record, is_document ? ",\n  " : ", ", [&](const Field& field) {
    out += printable_json_string(field.name) + ": ";
    const bool line_each =
        is_document && field.name != "input_shape" && field.value.type() == ValueType::list;
    line_each ? append_list(out, field.value.list(), true) : append_json(out, field.value);
  });
  out += is_document ? "\n}\n" : "}";
}

void append_json(std::string& out, const Value& value) {
  const ValueType type = value.type();
  if (type == ValueType::record) return append_record(out, value.record(), false);
  if (type == ValueType::list) return append_list(out, value.list(), false);
  if (type == ValueType::tensor && is_real(value.tensor().dtype())) {
    const std::vector<double> numbers = value.tensor().to_doubles();
    return append_list(out, List(numbers.begin(), numbers.end()), false);
  }
  if (type == ValueType::text) {
    out += printable_json_string(value.text());
  } else if (type == ValueType::boolean || type == ValueType::integer ||
             type == ValueType::unsigned_integer ||
             (type == ValueType::number && std::isfinite(value.number()))) {
    out += value_text(value);
  } else {
    out += "null";
  }
}

/// Sets the sizes that a layer's weights show.
void set_sizes(const LayerType& type, const Record& layer, Record& settings) {
  const auto set = [&](const char* name, Value value) {
    if (type.accepts(name)) settings.set(name, std::move(value));
  };
  if (const auto table = weight_shape(layer, "embeddings"); table && table->size() == 2) {
    set("input_dim", table->front());
    set("output_dim", table->back());
  }
  const auto depthwise = weight_shape(layer, "depthwise_kernel");
  const auto kernel = depthwise ? depthwise : weight_shape(layer, "kernel");
  if (!kernel || kernel->size() != type.rank + 2) return;
  const auto recurrent = weight_shape(layer, "recurrent_kernel");
  const auto pointwise = weight_shape(layer, "pointwise_kernel");
  set("input_dim", kernel->front());
  set("units", recurrent && !recurrent->empty() ? recurrent->front() : kernel->back());
  const std::size_t filters = type.name.ends_with("Transpose") ? (*kernel)[type.rank] : kernel->back();
  set("filters", pointwise && !pointwise->empty() ? pointwise->back() : filters);
  set("kernel_size",
      type.rank == 1 ? Value(kernel->front()) : size_list({kernel->begin(), kernel->end() - 2}));
  set("depth_multiplier", kernel->back());
}

Record blank_layer(const Record& layer, bool newer_format) {
  const std::string& name = layer.at("type").text();
  if (constexpr std::string_view reverse = "Reverse("; name.starts_with(reverse)) {
    int axis = 0;
    std::from_chars(name.data() + reverse.size(), name.data() + name.size(), axis);
    return {{"type", "Reverse"}, {"axis", axis}};
  }
  Record settings{{"type", name}};
  const LayerType* type = find_layer_type(Conventions::rustyml, name);
  if (type == nullptr) return settings;
  set_sizes(*type, layer, settings);
  for (const WeightName& weight : type->weights) {
    if (!weight.toggle.empty() && !weight_shape(layer, weight.name)) settings.set(weight.toggle, false);
  }
  for (const std::string& setting : type->decisive) settings.set(setting, Value());
  if (!newer_format) return settings;
  for (const char* setting : {"dilation_rate", "return_sequences", "go_backwards", "axis"}) {
    if (type->accepts(setting)) settings.set(setting, Value());
  }
  return settings;
}

Record without_weights(Record layer) {
  layer.erase("weights");
  return layer;
}

Record from_network(const Record& fields) {
  Record document{{"conventions", conventions_name(conventions_of(fields))},
                  {"input_shape", fields.at("input_shape")}};
  if (const Value* layout = fields.find("linear_layout")) document.set("linear_layout", *layout);
  List layers;
  for (const Value& layer : layers_of(fields)) layers.emplace_back(without_weights(layer.record()));
  return document.set("layers", std::move(layers));
}

Record from_layer_weights(const Record& fields) {
  const List& stored = fields.at("layers").list();
  bool newer_format = false;
  for (std::size_t index = 0; index < stored.size(); ++index)
    newer_format |= built_input(fields, index).has_value();
  List layers;
  List shapes;
  for (std::size_t index = 0; index < stored.size(); ++index) {
    layers.emplace_back(blank_layer(stored[index].record(), newer_format));
    const std::optional<Shape> shape =
        newer_format ? built_input(fields, index) : printed_output(fields, index);
    shapes.push_back(shape ? Value(shape_text(*shape)) : Value());
  }
  std::optional<Shape> input = stored_input(fields);
  if (!input && !layers.empty() && layers.front().record().at("type").text() == "Dense") {
    if (const Value* width = layers.front().record().find("input_dim"))
      input = Shape{width->unsigned_integer()};
  }
  return {{"input_shape", input ? Value(size_list(*input)) : Value()},
          {"layers", std::move(layers)},
          {newer_format ? "layer_inputs" : "layer_outputs", std::move(shapes)}};
}

/// Shapes cannot tell a LayerNorm from a BatchNorm1d, or an Embedding from a Linear, so no layer is guessed.
Record from_tensors(const Record& fields) {
  List tensors;
  for (const auto& [name, tensor] : fields.at("tensors").record()) {
    const Shape& shape = tensor.tensor().shape();
    tensors.emplace_back(Record{{"name", name}, {"shape", List(shape.begin(), shape.end())}});
  }
  return {{"layers", Value()}, {"tensors", std::move(tensors)}};
}

Record template_of(const Model& model) {
  if (model.kind() == "network") return from_network(model.fields());
  if (model.kind() == "network_weights") return from_layer_weights(model.fields());
  if (model.kind() == "tensors") return from_tensors(model.fields());
  throw StructureMismatch(expected_found("a network or its weights", "a model of kind " + model.kind()));
}

}  // namespace
}  // namespace network

std::string architecture_template(const Model& model) {
  std::string json;
  network::append_record(json, network::template_of(network::flat_record_as_tensors(model)), true);
  return json;
}

}  // namespace modelkeep
