#include "models/network/dialects/rustyml_template.h"

#include <algorithm>
#include <charconv>

#include "core/text.h"
#include "models/network/dialects/dialect.h"
#include "models/network/dialects/rustyml_notes.h"
#include "models/network/layers/settings.h"

namespace modelkeep::network {
namespace {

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
  if (const Record stored = record_or_empty(layer, "sublayers"); !stored.empty()) {
    Record sublayers;
    for (const auto& [key, sublayer] : stored)
      sublayers.set(key, blank_layer(sublayer.record(), newer_format));
    // The file's order of sublayers need not be the order in which they run, so the user must decide.
    return settings.set("sublayers", std::move(sublayers)).set("nodes", Value());
  }
  const LayerType* type = rustyml_dialect().find_type(name);
  if (type == nullptr) return settings;
  set_sizes(*type, layer, settings);
  for (const WeightName& weight : type->weights) {
    if (!weight.toggle.empty() && !weight_shape(layer, weight.name)) settings.set(weight.toggle, false);
  }
  for (const std::string& setting : type->unstored) settings.set(setting, Value());
  if (!newer_format) return settings;
  // These settings came with the newer formats, so a file of format 1 cannot have used them.
  for (const char* setting : {"dilation_rate", "return_sequences", "go_backwards", "axis"}) {
    if (type->accepts(setting)) settings.set(setting, Value());
  }
  return settings;
}

/// Null if there are none.
Value shapes_text(const std::vector<Shape>& shapes) {
  std::string text;
  for (const Shape& shape : shapes) text += (text.empty() ? "" : ", ") + shape_text(shape);
  return shapes.empty() ? Value() : Value(text);
}

/// Null if the file does not show it.
Value blank_input_shape(const Record& weights, const List& layers) {
  if (const auto noted = rustyml_notes::network_input(weights)) return size_list(*noted);
  if (layers.empty() || layers.front().record().at("type").text() != "Dense") return {};
  const Value* width = layers.front().record().find("input_dim");
  return width != nullptr ? Value(size_list({width->unsigned_integer()})) : Value();
}

/// How many inputs the file shows that a layer has. Only a merge layer with no note of them needs a guess.
std::size_t input_count(const Record& layer, const Value* notes) {
  if (const std::size_t noted = rustyml_notes::built_inputs(notes).size(); noted > 0) return noted;
  const LayerType* type = rustyml_dialect().find_type(layer.at("type").text());
  return type != nullptr && type->input_count != 1 ? 2 : 1;
}

/// Whether the layers cannot be a chain: one merges its inputs, or was built for another width than the
/// units of the layer before it.
bool proves_graph(const Record& weights, const List& layers) {
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const Value* notes = layer_notes(weights, index);
    if (input_count(layers[index].record(), notes) > 1 || input_count(layers[index].record(), nullptr) > 1)
      return true;
    const std::vector<Shape> built = rustyml_notes::built_inputs(notes);
    const Value* units = index > 0 ? layers[index - 1].record().find("units") : nullptr;
    if (units == nullptr || built.empty() || built[0].empty()) continue;
    if (built[0].back() != any_extent && built[0].back() != units->unsigned_integer()) return true;
  }
  return false;
}

/// One input, and one node for each layer with a blank for each node that it reads.
List blank_nodes(const Record& weights, const List& layers) {
  List nodes{Record{{"input_shape", Value()}}};
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const List inputs(input_count(layers[index].record(), layer_notes(weights, index)));
    nodes.emplace_back(Record{{"layer", index}, {"inputs", inputs}});
  }
  return nodes;
}

constexpr std::string_view note_on_graph =
    "This is a graph model, but a file cannot show its wiring. Copy the nodes from the program that built "
    "it: one for each input and one for each use of a layer, in the order in which they were added.";
constexpr std::string_view note_on_chain =
    "A file cannot show its wiring. These layers run as a chain, each once. If the model was a graph that "
    "branches or applies a layer twice, add `nodes` and `outputs`.";
constexpr std::string_view note_on_sublayers =
    " Nor does it show what a custom layer does with its sublayers: add any steps that the layer's own code "
    "takes, and either give it `nodes`, or delete that blank and list the sublayers in the order in which "
    "they run.";

}  // namespace

Record blank_rustyml_architecture(const Record& weights) {
  const List& stored = weights.at("layers").list();
  List inputs;
  List outputs;
  for (std::size_t index = 0; index < stored.size(); ++index) {
    const Value* notes = layer_notes(weights, index);
    inputs.push_back(shapes_text(rustyml_notes::built_inputs(notes)));
    const std::optional<Shape> printed = rustyml_notes::printed_output(notes);
    outputs.push_back(printed ? shapes_text({*printed}) : Value());
  }
  const bool newer_format = !std::ranges::all_of(inputs, &Value::is_null);
  List layers;
  for (const Value& layer : stored) layers.emplace_back(blank_layer(layer.record(), newer_format));
  const bool has_sublayers =
      std::ranges::any_of(layers, [](const Value& layer) { return layer.record().contains("sublayers"); });
  const std::string further_note(has_sublayers ? note_on_sublayers : "");
  Record architecture;
  if (proves_graph(weights, layers)) {
    architecture = {{"note", std::string(note_on_graph) + further_note},
                    {"layers", layers},
                    {"nodes", blank_nodes(weights, layers)},
                    {"outputs", Value()}};
  } else {
    architecture = {{"note", std::string(note_on_chain) + further_note},
                    {"input_shape", blank_input_shape(weights, layers)},
                    {"layers", layers}};
  }
  return architecture.set(newer_format ? "layer_inputs" : "layer_outputs", newer_format ? inputs : outputs);
}

}  // namespace modelkeep::network
