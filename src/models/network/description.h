#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/fields.h"
#include "core/function_ref.h"
#include "models/network/layers/layer_type.h"
#include "models/network/wiring.h"

// A description is the fields of a network, or of an architecture on its way to becoming one, with the
// dialect chosen, each layer's type looked up and the names of its settings checked. The values of settings
// and the shapes of weights depend on the shape that reaches a layer, so planning.h checks those.
// A description points into the record that it was read from.
namespace modelkeep::network {

struct Dialect;

/// Sublayers count as layers.
inline constexpr std::size_t max_layers = 10'000;
inline constexpr std::size_t max_layer_name_bytes = 100;
inline constexpr std::size_t max_sublayer_depth = 64;

struct LayerDescription {
  /// The type, the settings and perhaps `weights`; or for a custom layer, its `sublayers` and their wiring.
  const Record* record = nullptr;
  const LayerType* type = nullptr;
  /// Names the layer in errors, such as "layers[2]".
  std::string path = {};
  /// For a sublayer, its name within its custom layer.
  std::string key = {};
  /// Names the layer in a file of named tensors: its `name` setting, or else its position. A sublayer adds
  /// its key to the address of its custom layer, as in "2.up".
  std::string address = {};
  bool is_named = false;
  /// False if no node uses the layer.
  bool is_applied = false;
  /// Its position among all the layers of the network.
  std::size_t number = 0;
  std::vector<LayerDescription> sublayers = {};
  Wiring wiring = {};

  /// Whether it is a layer of the user's own that is made of sublayers.
  [[nodiscard]] bool is_custom() const { return record->contains("sublayers"); }
  /// Visits this layer and then all its sublayers.
  void for_each_layer(FunctionRef<void(const LayerDescription&)> visit) const;
  /// A copy of the record in which `change` has edited this layer and each of its sublayers.
  [[nodiscard]] Record changed(FunctionRef<void(const LayerDescription&, Record&)> change) const;

  [[nodiscard]] FieldValue operator[](std::string_view setting) const;
  /// The tensors by name; empty if the layer has none yet.
  [[nodiscard]] const Record& weights() const;
  /// Null if absent.
  [[nodiscard]] const Tensor* find_weight(std::string_view name) const;
  /// The shape of a sample as the layer's own `input_shape` setting gives it, if it has one.
  [[nodiscard]] std::optional<Shape> declared_input() const;
  /// A sample of one axis, whose extent is the setting if given, or else that axis of the weight.
  [[nodiscard]] std::optional<Shape> width_from(std::string_view setting, std::string_view weight,
                                                std::size_t axis) const;
};

struct Description {
  const Record* fields = nullptr;
  const Dialect* dialect = nullptr;
  std::vector<LayerDescription> layers = {};
  Wiring wiring = {};
  std::size_t layer_count = 0;
  /// The stated shape of a sample, or else the one that the first layers imply. A sample of several inputs
  /// has one axis, and holds them flattened, one after another.
  std::optional<Shape> input_shape = {};

  /// The position, among its choices, of the value of one of the dialect's options.
  [[nodiscard]] std::size_t option(std::string_view name) const;
  /// Visits the layers and sublayers in the order in which a file holds their weights.
  void for_each_layer(FunctionRef<void(const LayerDescription&)> visit) const;
  /// A copy of the `layers` field in which `change` has edited each layer's record, in that order.
  [[nodiscard]] List changed_layers(FunctionRef<void(const LayerDescription&, Record&)> change) const;
};

/// Throws UnsupportedFormat for an unknown type or setting, and InvalidInput for other mistakes.
[[nodiscard]] Description describe(Fields& fields);
[[nodiscard]] Description describe(const Record& fields);
Description describe(Record&&) = delete;

/// The `layers` field, after checking that it is a list.
[[nodiscard]] const List& layers_of(const Record& fields);

/// The shape of a weight in a layer's record. Empty unless there is such a weight, with values in it.
[[nodiscard]] std::optional<Shape> weight_shape(const Record& layer, std::string_view name);

}  // namespace modelkeep::network
