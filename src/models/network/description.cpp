#include "models/network/description.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/field_path.h"
#include "core/text.h"
#include "modelkeep/error.h"
#include "models/network/dialects/dialect.h"
#include "models/network/layers/settings.h"

namespace modelkeep::network {
namespace {

const List& checked_layer_list(const FieldValue& layers) {
  if (!layers.is(ValueType::list) || layers.get()->list().size() > max_layers)
    layers.refuse(fmt::format("a list of at most {} layers", max_layers));
  return layers.get()->list();
}

void check_setting_names(const LayerDescription& layer) {
  const LayerType& type = *layer.type;
  for (const auto& [name, value] : *layer.record) {
    if (!type.accepts(name)) {
      const std::vector<std::string> known = type.settings();
      throw UnsupportedFormat(fmt::format("{} has no such setting; it has {}", type.name,
                                          known.empty() ? "none" : listing(known, "and")),
                              {.field = layer[name].path()});
    }
    if (value.is_null())
      layer[name].fail(
          fmt::format("fill in this blank of {}, or delete it if its default was used", type.name));
  }
  for (const WeightName& weight : type.weights) {
    if (!weight.toggle.empty()) static_cast<void>(layer[weight.toggle].flag(true));
  }
}

LayerDescription describe_layer(Description& network, const FieldValue& value, std::string address) {
  LayerDescription layer{.record = &value.typed(ValueType::record, "a layer with a type").record(),
                         .path = value.path(),
                         .address = std::move(address),
                         .number = network.layer_count++};
  const std::string& type = layer["type"].typed(ValueType::text, "the name of a layer type").text();
  layer.type = network.dialect->find_type(type);
  if (layer.type == nullptr) {
    throw UnsupportedFormat(network.dialect->refusal_of_type(type), {.field = layer["type"].path()});
  }
  check_setting_names(layer);
  if (const FieldValue name = layer["name"]; name.given()) {
    layer.address = name.typed(ValueType::text, "text").text();
    layer.is_named = true;
  }
  if (const FieldValue weights = layer["weights"]; weights.given() && !weights.is(ValueType::record))
    weights.refuse("tensors by name");
  return layer;
}

void check_options(Fields& fields, const Dialect& own) {
  for (const Dialect* dialect : all_dialects()) {
    for (const DialectOption& option : dialect->options) {
      const FieldValue value = fields[option.name];
      if (!value.given()) continue;
      if (dialect != &own) value.fail(fmt::format("this applies only to {} layers", dialect->library));
      static_cast<void>(value.choice(option.choices));
    }
  }
}

/// Looks past activations and dropouts for the first layer that shows the shape of its input.
std::optional<Shape> implied_input(const std::vector<LayerDescription>& layers) {
  for (const LayerDescription& layer : layers) {
    if (auto declared = layer.declared_input()) return declared;
    if (layer.type->implied_input != nullptr) return layer.type->implied_input(layer);
    if (!layer.type->keeps_shape) break;
  }
  return std::nullopt;
}

}  // namespace

FieldValue LayerDescription::operator[](std::string_view setting) const {
  return {record->find(setting), join_path(path, setting)};
}

const Record& LayerDescription::weights() const {
  static const Record none;
  const Value* weights = record->find("weights");
  return weights != nullptr ? weights->record() : none;
}

const Tensor* LayerDescription::find_weight(std::string_view name) const {
  const Value* value = weights().find(name);
  return value != nullptr ? &value->tensor() : nullptr;
}

std::optional<Shape> LayerDescription::declared_input() const {
  if (!record->contains("input_shape")) return std::nullopt;
  const std::vector<FieldValue> extents = (*this)["input_shape"].items();
  if (extents.empty()) return std::nullopt;
  // The first extent is the batch's.
  Shape shape;
  for (const FieldValue& extent : std::span(extents).subspan(1)) shape.push_back(read_size(extent));
  return shape;
}

std::optional<Shape> LayerDescription::width_from(std::string_view setting, std::string_view weight,
                                                  std::size_t axis) const {
  if (const FieldValue stated = (*this)[setting]; stated.given()) return Shape{read_size(stated)};
  const std::optional<Shape> shape = weight_shape(*record, weight);
  if (shape && axis < shape->size()) return Shape{(*shape)[axis]};
  return std::nullopt;
}

std::size_t Description::option(std::string_view name) const {
  const FieldValue value(fields->find(name), std::string(name));
  if (!value.given()) return 0;
  return value.choice(std::ranges::find(dialect->options, name, &DialectOption::name)->choices);
}

void Description::for_each_layer(FunctionRef<void(const LayerDescription&)> visit) const {
  for (const LayerDescription& layer : layers) visit(layer);
}

List Description::changed_layers(FunctionRef<void(const LayerDescription&, Record&)> change) const {
  List changed;
  for (const LayerDescription& layer : layers) {
    Record record = *layer.record;
    change(layer, record);
    changed.emplace_back(std::move(record));
  }
  return changed;
}

Description describe(Fields& fields) {
  Description network{.fields = &fields.source(), .dialect = &dialect_of(fields)};
  check_options(fields, *network.dialect);
  const FieldValue layers = fields["layers"];
  checked_layer_list(layers);
  for (const FieldValue& layer : layers.items())
    network.layers.push_back(describe_layer(network, layer, std::to_string(network.layers.size())));
  const FieldValue input_shape = fields["input_shape"];
  network.input_shape = input_shape.given() ? read_sizes(input_shape) : implied_input(network.layers);
  return network;
}

Description describe(const Record& fields) {
  Fields reader(fields);
  return describe(reader);
}

const List& layers_of(const Record& fields) { return checked_layer_list({fields.find("layers"), "layers"}); }

std::optional<Shape> weight_shape(const Record& layer, std::string_view name) {
  const FieldValue weight = FieldValue(layer.find("weights"), {})[name];
  if (!weight.is(ValueType::tensor) || weight.get()->tensor().size() == 0) return std::nullopt;
  return weight.get()->tensor().shape();
}

}  // namespace modelkeep::network
