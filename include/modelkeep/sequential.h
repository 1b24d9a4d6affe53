#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "modelkeep/export.h"
#include "modelkeep/file.h"
#include "modelkeep/model.h"
#include "modelkeep/record.h"

namespace modelkeep {

/// What a partial load did. Each entry names a tensor by its layer's position (or `name` setting), any
/// sublayers, and its own name, as in "0.bias" or "2.up.kernel".
struct LoadReport {
  /// The network's tensors that were replaced.
  std::vector<std::string> applied;
  /// The network's tensors that the file had no match for. They keep the values that they had, if any.
  std::vector<std::string> missing;
  /// The file's tensors that matched nothing.
  std::vector<std::string> unused;
};

/// A neural network whose layers are described first and then given their weights:
///
///     Sequential network({4});
///     network.add("Dense", {{"units", 3}, {"activation", "Softmax"}});
///     network.load_weights("net.bin");
///     Tensor probabilities = network.predict(rows);
///
/// `add` builds a chain. A graph comes from `from_architecture` or from a model, and then takes weights in
/// the same ways. Layers start with no weights; nothing is initialised at random.
/// A call that throws changes nothing. Copies are cheap and independent, and const calls are thread-safe.
class MODELKEEP_API Sequential {
 public:
  /// An empty network whose first layer will show the shape of its input.
  Sequential();
  /// An empty network. `input_shape` is that of one sample, without the batch axis. `options` may hold an
  /// architecture's `conventions` (whose layer names are meant) and `linear_layout`.
  explicit Sequential(const Shape& input_shape, const Record& options = {});
  /// The layers and weights of a model of kind "network" or "graph". Throws StructureMismatch for others.
  explicit Sequential(const Model& network);
  /// The layers of an architecture, given as the path of a file or as its JSON text. `work.on_warning`
  /// hears of keys that are ignored.
  [[nodiscard]] static Sequential from_architecture(const std::string& architecture,
                                                    const WorkOptions& work = {});

  /// Appends a layer, with the type and settings that it would have in an architecture file. Throws
  /// UnsupportedFormat for an unknown type or setting, ShapeMismatch if it does not fit the layer before,
  /// and InvalidInput for a wrong value or if the network is a graph.
  Sequential& add(const std::string& type, const Record& settings = {});
  /// The number of layers, not counting sublayers.
  [[nodiscard]] std::size_t size() const;

  /// A layer's tensors by name, such as "kernel", or "up.kernel" for one of a sublayer. It is empty until
  /// they are loaded or set. Throws InvalidInput if there is no such layer.
  [[nodiscard]] Record weights(std::size_t layer) const;
  /// Replaces all tensors of one layer. Throws StructureMismatch or ShapeMismatch if they do not fit.
  void set_weights(std::size_t layer, const Record& weights);
  /// Replaces those of every layer, from a model of kind "tensors", "network_weights", "network" or "graph".
  void set_weights(const Model& weights, const WorkOptions& work = {});
  /// Takes only the tensors that fit, as when a network keeps its body and gets a new last layer. A tensor
  /// fits if its layer has the same position, type and input shapes, and it has the same name, shape and
  /// dtype. Each layer must state its sizes or already have weights, or this throws InvalidInput.
  LoadReport set_partial_weights(const Model& weights, const WorkOptions& work = {});

  /// `set_weights` from a RustyML, GRX or safetensors file. Also throws what `load` does.
  void load_weights(const std::filesystem::path& path, const LoadOptions& options = {});
  /// `set_partial_weights` from such a file.
  LoadReport load_partial_weights(const std::filesystem::path& path, const LoadOptions& options = {});
  /// Saves `model()` as `save` does. A portable file keeps the architecture too; the other formats cannot.
  void save_weights(const std::filesystem::path& path, const SaveOptions& options = {}) const;

  /// The network as it stands. Throws StructureMismatch if a layer still lacks weights.
  [[nodiscard]] Model model() const;
  /// The same as `model().predict(rows, work)`.
  [[nodiscard]] Tensor predict(const Rows& rows, const WorkOptions& work = {}) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// The JSON text of an architecture file. For a network it is complete. For bare weights it holds all that
/// they show, with null for each setting that the user must fill in. Throws StructureMismatch for any other
/// kind of model.
[[nodiscard]] MODELKEEP_API std::string architecture_template(const Model& model);

}  // namespace modelkeep
