#include "models/network/wiring.h"

#include <fmt/format.h>

#include <algorithm>

#include "modelkeep/error.h"
#include "models/network/layers/settings.h"

namespace modelkeep::network {
namespace {

FieldValue filled(FieldValue value) {
  if (value.is(ValueType::null)) value.fail("fill in this blank");
  return value;
}

std::vector<FieldValue> nonempty_items(const FieldValue& list) {
  std::vector<FieldValue> items = filled(list).items();
  if (items.empty() || items.size() > max_connections)
    list.refuse(fmt::format("a list of 1 to {} nodes", max_connections));
  return items;
}

std::vector<std::size_t> read_node_list(const FieldValue& list, std::size_t count, std::string_view what) {
  std::vector<std::size_t> positions;
  for (const FieldValue& item : nonempty_items(list)) positions.push_back(read_position(item, count, what));
  return positions;
}

Node read_node(const FieldValue& value, std::size_t position,
               FunctionRef<std::size_t(const FieldValue&)> find_layer) {
  Fields fields(value.typed(ValueType::record, "an input or a layer with its inputs").record(), value.path());
  Node node;
  if (value["layer"].given() || value["inputs"].given()) {
    node.layer = find_layer(filled(fields["layer"]));
    node.inputs = read_node_list(fields["inputs"], position, "an earlier node");
  } else if (const FieldValue shape = fields["input_shape"]; shape.given()) {
    node.input_shape = read_sizes(filled(shape));
  }
  fields.finish();
  return node;
}

/// A node whose value nothing uses is a sign that some other node reads the wrong one.
void refuse_dead_nodes(const Wiring& wiring) {
  std::vector<bool> is_read(wiring.nodes.size());
  for (const std::size_t output : wiring.outputs) is_read[output] = true;
  for (std::size_t node = wiring.nodes.size(); node-- > 0;) {
    if (!is_read[node]) {
      throw InvalidInput("this node leads to no output; list it in `outputs` or remove it",
                         {.field = wiring.path_of(node)});
    }
    for (const std::size_t input : wiring.nodes[node].inputs) is_read[input] = true;
  }
}

Wiring chain_of(std::size_t layer_count) {
  Wiring chain{.nodes = {Node()}, .outputs = {layer_count}};
  for (std::size_t layer = 0; layer < layer_count; ++layer) chain.nodes.push_back({layer, {layer}});
  return chain;
}

}  // namespace

std::size_t Wiring::input_count() const {
  return static_cast<std::size_t>(std::ranges::count_if(nodes, [](const Node& node) { return !node.layer; }));
}

std::string Wiring::path_of(std::size_t node) const { return fmt::format("{}[{}]", path, node); }

Wiring read_wiring(const FieldValue& nodes, const FieldValue& outputs, std::size_t layer_count,
                   FunctionRef<std::size_t(const FieldValue&)> find_layer) {
  if (!nodes.given()) {
    if (outputs.given()) outputs.fail("outputs are positions in `nodes`, which is not given");
    return chain_of(layer_count);
  }
  Wiring wiring{.nodes = {}, .outputs = {}, .path = nodes.path()};
  for (const FieldValue& node : nonempty_items(nodes))
    wiring.nodes.push_back(read_node(node, wiring.nodes.size(), find_layer));
  wiring.outputs = outputs.given() ? read_node_list(outputs, wiring.nodes.size(), "a node")
                                   : std::vector{wiring.nodes.size() - 1};
  refuse_dead_nodes(wiring);
  return wiring;
}

std::size_t read_position(const FieldValue& value, std::size_t count, std::string_view what) {
  if (count == 0) value.fail(fmt::format("expected the position of {}, but there is none", what));
  const std::size_t position = read_size(filled(value), 0);
  if (position >= count) value.refuse(fmt::format("the position of {}, from 0 to {}", what, count - 1));
  return position;
}

}  // namespace modelkeep::network
