#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "core/fields.h"
#include "core/function_ref.h"

// Wiring says how a list of layers is connected. A node is an input, or one layer applied to earlier nodes,
// so several nodes can share a layer and its weights. The whole network has a wiring, and so has each custom
// layer for its sublayers.
namespace modelkeep::network {

/// The most inputs that all applications of layers may have together.
inline constexpr std::size_t max_connections = 100'000;

struct Node {
  /// A position among the layers. Empty for an input.
  std::optional<std::size_t> layer = {};
  /// The positions of earlier nodes.
  std::vector<std::size_t> inputs = {};
  /// For an input, the shape of one sample if it is stated.
  std::optional<Shape> input_shape = {};
};

struct Wiring {
  std::vector<Node> nodes;
  /// Positions of nodes. Every node leads to one of them.
  std::vector<std::size_t> outputs;
  /// The path of the `nodes` field, or empty for a plain chain that has no such field.
  std::string path = {};

  [[nodiscard]] bool is_stated() const { return !path.empty(); }
  [[nodiscard]] std::size_t input_count() const;
  [[nodiscard]] std::string path_of(std::size_t node) const;
};

/// Reads the fields `nodes` and `outputs`. Without them, each of the layers reads the one before.
/// `find_layer` gives the position of the layer that a node's `layer` refers to.
[[nodiscard]] Wiring read_wiring(const FieldValue& nodes, const FieldValue& outputs, std::size_t layer_count,
                                 FunctionRef<std::size_t(const FieldValue&)> find_layer);

/// A position below `count`. Throws InvalidInput for anything else, saying that `what` was expected.
[[nodiscard]] std::size_t read_position(const FieldValue& value, std::size_t count, std::string_view what);

}  // namespace modelkeep::network
