#include "models/network/description.h"

#include <fmt/format.h>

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

/// Stands in the place of a built-in type for a custom layer, whose own type may have any name.
const LayerType& custom_type() {
  static const LayerType type{
      .name = "a custom layer", .other = {"sublayers", "nodes", "outputs"}, .input_count = any_extent};
  return type;
}

/// Reads the wiring of a list of layers, and checks that each is given as many inputs as it takes.
Wiring wire(std::vector<LayerDescription>& layers, const FieldValue& nodes, const FieldValue& outputs,
            FunctionRef<std::size_t(const FieldValue&)> find_layer) {
  Wiring wiring = read_wiring(nodes, outputs, layers.size(), find_layer);
  for (std::size_t index = 0; index < wiring.nodes.size(); ++index) {
    const Node& node = wiring.nodes[index];
    if (!node.layer) continue;
    LayerDescription& layer = layers[*node.layer];
    layer.is_applied = true;
    const std::size_t takes = layer.is_custom() ? layer.wiring.input_count() : layer.type->input_count;
    const std::string& type = layer.record->at("type").text();
    if (!wiring.is_stated() && takes != 1) {
      throw UnsupportedFormat(
          fmt::format("cannot run {} without `{}` in the architecture, to say which values it merges", type,
                      nodes.path()),
          {.field = layer["type"].path()});
    }
    if (takes != any_extent && takes != node.inputs.size()) {
      throw InvalidInput(
          expected_found(counted(takes, "input") + " for " + type, std::to_string(node.inputs.size())),
          {.field = wiring.path_of(index) + ".inputs"});
    }
  }
  return wiring;
}

class LayerReader {
 public:
  explicit LayerReader(Description& network) : network_(network) {}

  /// `layer` comes with its key and address.
  LayerDescription read(const FieldValue& value, LayerDescription layer, std::size_t depth) {
    if (network_.layer_count == max_layers)
      value.fail(fmt::format("a network may have {} layers and sublayers in all", max_layers));
    layer.record = &value.typed(ValueType::record, "a layer with a type").record();
    layer.path = value.path();
    layer.number = network_.layer_count++;
    const std::string& type = layer["type"].typed(ValueType::text, "the name of a layer type").text();
    layer.type = layer.is_custom() ? &custom_type() : network_.dialect->find_type(type);
    if (layer.type == nullptr) {
      throw UnsupportedFormat(
          fmt::format("cannot run {}: it is not among the {} layers that this release runs. If it is made of "
                      "such layers, list them under `sublayers`",
                      in_quotes(type), network_.dialect->library),
          {.field = layer["type"].path()});
    }
    check_setting_names(layer);
    if (const FieldValue name = layer["name"]; name.given()) {
      if (depth > 0) name.fail("a sublayer is named by its key in `sublayers`");
      layer.address = name.typed(ValueType::text, "text").text();
      if (layer.address.size() > max_layer_name_bytes)
        name.refuse(fmt::format("a name of at most {} bytes", max_layer_name_bytes));
      layer.is_named = true;
    }
    if (const FieldValue weights = layer["weights"]; weights.given() && !weights.is(ValueType::record))
      weights.refuse("tensors by name");
    if (layer.is_custom()) read_sublayers(layer, depth + 1);
    return layer;
  }

 private:
  void read_sublayers(LayerDescription& layer, std::size_t depth) {
    const FieldValue sublayers = layer["sublayers"];
    if (depth > max_sublayer_depth)
      sublayers.fail(fmt::format("layers nest more than {} deep", max_sublayer_depth));
    std::vector<std::string_view> keys;
    for (const Field& field : sublayers.typed(ValueType::record, "layers by name").record()) {
      if (field.name.empty() || field.name.size() > max_layer_name_bytes ||
          field.name.find('.') != std::string::npos) {
        sublayers.fail(expected_found(fmt::format("names of 1 to {} bytes with no dot", max_layer_name_bytes),
                                      in_quotes(field.name)));
      }
      keys.push_back(field.name);
      layer.sublayers.push_back(read(
          sublayers[field.name], {.key = field.name, .address = layer.address + "." + field.name}, depth));
    }
    layer.wiring = wire(layer.sublayers, layer["nodes"], layer["outputs"],
                        [&](const FieldValue& key) { return key.choice(keys); });
    if (layer.wiring.outputs.size() != 1) layer["outputs"].refuse("one node, since a layer has one output");
  }

  Description& network_;
};

/// The shape of a row of a graph. `stated` is the top-level `input_shape`, which may repeat it, or may stand
/// in for the shape of the only input.
Shape graph_input(const Wiring& wiring, const FieldValue& stated) {
  const bool single = wiring.input_count() == 1;
  Shape row{0};
  for (std::size_t index = 0; index < wiring.nodes.size(); ++index) {
    const Node& node = wiring.nodes[index];
    if (node.layer) continue;
    if (!node.input_shape && single && stated.given()) return read_sizes(stated);
    const std::size_t size =
        node.input_shape ? checked_product(*node.input_shape).value_or(any_extent) : any_extent;
    if (size > max_sample_values) {
      throw InvalidInput(
          fmt::format("an input needs the shape of a sample, of at most {} values", max_sample_values),
          {.field = wiring.path_of(index) + ".input_shape"});
    }
    row = single ? *node.input_shape : Shape{row.front() + size};
  }
  if (stated.given() && read_sizes(stated) != row)
    stated.fail(expected_found(shape_text(row) + ", as the input nodes say", shape_text(read_sizes(stated))));
  return row;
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
    if (layer.is_custom() && !layer.wiring.is_stated()) return implied_input(layer.sublayers);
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

void LayerDescription::for_each_layer(FunctionRef<void(const LayerDescription&)> visit) const {
  visit(*this);
  for (const LayerDescription& sublayer : sublayers) sublayer.for_each_layer(visit);
}

Record LayerDescription::changed(FunctionRef<void(const LayerDescription&, Record&)> change) const {
  Record copy = *record;
  change(*this, copy);
  if (!is_custom()) return copy;
  Record inner;
  for (const LayerDescription& sublayer : sublayers) inner.set(sublayer.key, sublayer.changed(change));
  copy.set("sublayers", std::move(inner));
  return copy;
}

void Description::for_each_layer(FunctionRef<void(const LayerDescription&)> visit) const {
  for (const LayerDescription& layer : layers) layer.for_each_layer(visit);
}

List Description::changed_layers(FunctionRef<void(const LayerDescription&, Record&)> change) const {
  List changed;
  for (const LayerDescription& layer : layers) changed.emplace_back(layer.changed(change));
  return changed;
}

Description describe(Fields& fields) {
  Description network{.fields = &fields.source(), .dialect = &dialect_of(fields)};
  check_options(fields, *network.dialect);
  const FieldValue layers = fields["layers"];
  checked_layer_list(layers);
  LayerReader reader(network);
  for (const FieldValue& layer : layers.items())
    network.layers.push_back(reader.read(layer, {.address = std::to_string(network.layers.size())}, 0));
  network.wiring = wire(network.layers, fields["nodes"], fields["outputs"], [&](const FieldValue& position) {
    return read_position(position, network.layers.size(), "a layer");
  });
  const FieldValue input_shape = fields["input_shape"];
  if (network.wiring.is_stated()) {
    network.input_shape = graph_input(network.wiring, input_shape);
  } else {
    network.input_shape = input_shape.given() ? read_sizes(input_shape) : implied_input(network.layers);
  }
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
