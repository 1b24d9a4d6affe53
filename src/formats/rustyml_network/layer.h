#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/record.h"

namespace modelkeep::rustyml_network {

/// What RustyML writes for a layer that does not know its output shape. No release reads the text.
inline constexpr std::string_view unknown_output_shape = "Unknown";

/// Sequential and graph models write the same file, so every network goes by this type.
inline constexpr std::string_view network_type_name = "Sequential";

struct Array {
  std::string name;
  bool trainable = true;
  Tensor values = {};
};

/// An input's extents; a free axis has none.
using BuildShape = std::vector<std::optional<std::size_t>>;

/// All that formats 1, 3 and 4 store of a layer.
struct Layer {
  /// Empty except in a sublayer.
  std::string name;
  std::string type;
  std::vector<Array> arrays;

  /// Format 1.
  std::string output_shape{unknown_output_shape};
  std::size_t variant = 0;
  /// In a Flatten of 0.13 or older: the channels of its input, if the weights after it were put in the order
  /// of channels-last samples.
  std::optional<std::size_t> flattened_channels;
  /// Formats 3 and 4.
  std::optional<std::vector<BuildShape>> build;
  /// Format 4.
  std::vector<Layer> sublayers;
};

/// The fields of a `network_weights` model. What only the file needs is added to `origin`.
[[nodiscard]] Record fields_of(const std::vector<Layer>& layers, int format, Record origin);

/// The reverse, for validated fields. Throws InvalidInput if `origin` is malformed.
[[nodiscard]] std::vector<Layer> layers_of(const Record& fields);

}  // namespace modelkeep::rustyml_network
