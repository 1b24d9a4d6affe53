#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>

#include "modelkeep/export.h"
#include "modelkeep/file.h"
#include "modelkeep/model.h"
#include "modelkeep/record.h"

namespace modelkeep {

/// A neural network that is built layer by layer and then given its weights (see docs/networks.md).
/// A call that throws changes nothing. Copies are cheap and independent; const calls are thread-safe.
class MODELKEEP_API Sequential {
 public:
  /// For a network whose first layer shows the shape of its input.
  Sequential();
  /// `input_shape` is one sample's. `options` may hold an architecture's `conventions` and `linear_layout`.
  explicit Sequential(const Shape& input_shape, const Record& options = {});
  /// The layers and weights of a model of kind "network".
  explicit Sequential(const Model& network);
  /// The layers of an architecture: the path of a file, or its JSON text.
  [[nodiscard]] static Sequential from_architecture(const std::string& architecture);

  /// Appends a layer, named as in an architecture file. Throws UnsupportedFormat for an unknown type or
  /// setting, InvalidInput for a wrong value, and ShapeMismatch if it does not fit the layer before.
  Sequential& add(const std::string& type, const Record& settings = {});
  /// The number of layers.
  [[nodiscard]] std::size_t size() const;

  /// A layer's tensors by name; empty until they are loaded or set.
  [[nodiscard]] Record weights(std::size_t layer) const;
  /// Replaces all tensors of one layer. Throws StructureMismatch or ShapeMismatch if they do not fit.
  void set_weights(std::size_t layer, const Record& weights);
  /// Replaces those of every layer, from a model of kind "tensors", "network_weights" or "network".
  void set_weights(const Model& weights, const WorkOptions& work = {});

  /// `set_weights` from a RustyML, GRX or safetensors file. Also throws what `load` does.
  void load_weights(const std::filesystem::path& path, const LoadOptions& options = {});
  /// Saves as `save` does. A portable file keeps the architecture too.
  void save_weights(const std::filesystem::path& path, const SaveOptions& options = {}) const;

  /// The network as it stands. Throws StructureMismatch if a layer still lacks its weights.
  [[nodiscard]] Model model() const;
  [[nodiscard]] Tensor predict(const Rows& rows, const WorkOptions& work = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// JSON for an architecture file: all that the model shows, with null for each setting that it does not.
[[nodiscard]] MODELKEEP_API std::string architecture_template(const Model& model);

}  // namespace modelkeep
