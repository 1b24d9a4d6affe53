#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/record.h"

namespace modelkeep::network {

class Layer;

/// Whose layer names a network uses. The two libraries give some names different meanings.
enum class Conventions : std::uint8_t { rustyml, grx };

[[nodiscard]] std::string conventions_name(Conventions conventions);

struct WeightName {
  std::string name;
  /// The setting that removes this weight when false, if there is one.
  std::string toggle = {};
};

/// A layer name of a source library, and how it is expressed in general operations.
struct LayerType {
  std::string name;
  void (*lower)(Layer&) = nullptr;
  /// Settings that change answers, or may, and that no file stores.
  std::vector<std::string> decisive = {};
  /// Sizes, training settings and rare options.
  std::vector<std::string> other = {};
  /// In file order.
  std::vector<WeightName> weights = {};
  /// Spatial axes, for the types that come in 1D, 2D and 3D.
  std::size_t rank = 0;

  [[nodiscard]] bool accepts(std::string_view setting) const;
  /// Whether it is an activation or a dropout, which take any shape and leave it as it is.
  [[nodiscard]] bool keeps_shape() const;
  /// The weights that a layer with these settings has.
  [[nodiscard]] std::vector<std::string> weight_names(const Record& settings) const;
};

/// Null if there is no such type.
[[nodiscard]] const LayerType* find_layer_type(Conventions conventions, std::string_view name);

/// The type of the record `layers[index]`, after checking that it has only settings of that type.
[[nodiscard]] const LayerType& checked_layer_type(Conventions conventions, const Value& layer,
                                                  std::size_t index);

/// "layers[3]" or "layers[3].name".
[[nodiscard]] std::string layer_path(std::size_t index, std::string_view name = {});

}  // namespace modelkeep::network
