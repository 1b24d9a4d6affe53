#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/record.h"

namespace modelkeep::network {

class Layer;
struct LayerDescription;

/// One of the tensors that layers of a type hold.
struct WeightName {
  std::string name;
  /// The setting that removes this weight when it is false, if there is one.
  std::string toggle = {};
  /// The value at which the weight changes nothing. A removed weight is accepted if it holds only this,
  /// because some files have no way to leave a weight out.
  double neutral = 0;
  /// Another name that the weight may have in a file of named tensors.
  std::string alias = {};
};

/// A row of a dialect's table: a layer type's name, its settings and weights, and how it is computed.
struct LayerType {
  std::string name;
  /// One of the functions of layer_families.h, or the dialect's own.
  void (*lower)(Layer&) = nullptr;
  /// Settings that change answers but that no file of weights stores. A template leaves a blank for each.
  std::vector<std::string> unstored = {};
  /// The other settings: sizes that the weights show, settings for training, and rare options.
  std::vector<std::string> other = {};
  /// In the order of the file.
  std::vector<WeightName> weights = {};
  /// The number of spatial axes, for the types that come in 1D, 2D and 3D.
  std::size_t rank = 0;
  /// How many inputs it takes; `any_extent` stands for one or more.
  std::size_t input_count = 1;
  /// True for activations and dropouts, which take any shape and leave it as it is.
  bool keeps_shape = false;
  bool may_pad_causally = false;
  /// The shape of a sample, if a layer of this type shows it by its settings or weights. May be null.
  std::optional<Shape> (*implied_input)(const LayerDescription&) = nullptr;

  [[nodiscard]] std::vector<std::string> settings() const;
  /// Whether a layer's record may have this key.
  [[nodiscard]] bool accepts(std::string_view key) const;
  /// The weights that a layer with these settings has.
  [[nodiscard]] std::vector<std::string> weight_names(const Record& settings) const;
};

}  // namespace modelkeep::network
