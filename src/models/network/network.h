#pragma once

#include <string_view>

#include "modelkeep/model.h"

// What the rest of the library needs to know about networks. A network that runs is layers with their
// settings and weights: a model of kind `network` if they form a chain, and `graph` if `nodes` wires them.
// Its bare weights, as other libraries save them, are a model of kind
// `network_weights` (layers with their types) or `tensors` (a flat list).
//
// From fields to answers: description.h reads the fields in one of the dialects/, planning.h lowers the
// layers/ to a plan of general steps, and engine/ runs the plan. binding.h joins weights to an architecture.
namespace modelkeep::network {

struct Dialect;

/// Whether the model is a network with its architecture.
[[nodiscard]] bool is_network(const Model& model);
/// Whether it is one whose layers are in the dialect of this name.
[[nodiscard]] bool is_network_of(const Model& model, std::string_view dialect);

/// The model of a network's fields, in the kind that they call for.
[[nodiscard]] Model network_model(Record fields);

/// The dialect of a network, or of the files that hold such bare weights. For any other model it throws
/// StructureMismatch, saying that it `expected` something else.
[[nodiscard]] const Dialect& native_dialect(const Model& model, std::string_view expected);

/// A `record` of nothing but tensors, which is how a dict of arrays is saved, becomes a `tensors` model.
/// Any other model is returned as it is.
[[nodiscard]] Model flat_record_as_tensors(const Model& model);

/// The bare weights of a network, in the kind that its dialect's files open as. Other models are treated as
/// above. Throws UnsupportedFormat if class labels would be lost.
[[nodiscard]] Model weights_of(const Model& model);

/// Whether these are bare weights of a release whose layers compute otherwise than today's. Their `origin`
/// then decides the answers.
[[nodiscard]] bool needs_upgrade(const Model& weights);

/// Whether a network holds running statistics among its settings, which its bare weights leave out.
[[nodiscard]] bool has_statistics(const Model& model);

}  // namespace modelkeep::network
