#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/activations.h"
#include "modelkeep/model.h"
#include "models/network/description.h"

// A dialect is one library's way of describing networks: its layer names and settings, the quirks of its
// arithmetic, and the form of its files of weights. The rest of models/network asks this table, except that
// layers/ reads settings as Keras names them. A new dialect is a file here and a line in `all_dialects`.
namespace modelkeep::network {

/// A top-level setting of an architecture. The first choice is the default.
struct DialectOption {
  std::string_view name;
  std::vector<std::string_view> choices;
};

struct Dialect {
  /// As the `conventions` field spells it.
  std::string_view name;
  /// As messages spell it.
  std::string_view library;
  std::vector<LayerType> types;
  std::vector<DialectOption> options = {};
  /// Settings that training changes. They belong with the weights, although no file of weights holds them.
  std::vector<std::string> statistics = {};

  /// The arithmetic of a network that has no weights to show it.
  DType default_dtype = DType::f32;
  /// The ReLU that dense and simple recurrent layers apply, which may treat NaN unlike the ReLU layer.
  kernels::Function relu_in_products = kernels::Function::relu;

  /// The kind that the library's files open as: "network_weights", which lists the layers with their types,
  /// or "tensors", which is a flat list. Weights of a kind belong to the first dialect that names it.
  std::string_view weights_kind;
  /// A layer's type as the library's files spell it. Null if that is always the type's name.
  std::string (*stored_type)(const LayerDescription& layer) = nullptr;
  /// The shape of a sample, if the fields of a model of weights show it. May be null.
  std::optional<Shape> (*stored_input)(const Record& weights) = nullptr;
  /// Whether a file's notes on a layer (see stored_fields.h) allow that it was built for these inputs. May be
  /// null.
  bool (*was_built_for)(const LayerDescription& layer, const Value* notes,
                        const std::vector<Shape>& inputs) = nullptr;
  /// The start of an architecture for the fields of a model of weights, with null for what they do not show.
  Record (*blank_architecture)(const Record& weights) = nullptr;
  /// Whether weights come from an old release of the library, whose layers differ from today's.
  bool (*needs_upgrade)(const Model& weights) = [](const Model&) { return false; };
  /// Runs before such weights are bound to an architecture, and rewrites both as today's layers.
  void (*upgrade)(Record& architecture, Model& weights) = nullptr;
  /// Runs after `weights` were bound to give `network`. It throws or warns if their file shows a mistake in
  /// the architecture, or lacks something that the answers depend on.
  void (*check_binding)(const Description& network, const Model& weights) = nullptr;

  /// Null if there is no such type.
  [[nodiscard]] const LayerType* find_type(std::string_view type) const;
  [[nodiscard]] std::string type_in_files(const LayerDescription& layer) const;
};

[[nodiscard]] const Dialect& rustyml_dialect();
[[nodiscard]] const Dialect& grx_dialect();

/// The first is the default.
[[nodiscard]] const std::vector<const Dialect*>& all_dialects();

/// The dialect that `conventions` names, or else the one whose option is given, or else the one that the
/// layers' types and settings point to, or else `preferred`.
[[nodiscard]] const Dialect& dialect_of(Fields& fields, const Dialect& preferred = *all_dialects().front());

}  // namespace modelkeep::network
