#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "modelkeep/model.h"
#include "models/network/description.h"
#include "models/network/stored_fields.h"

// A RustyML file notes some shapes beside each layer's weights, and its decoder keeps them under `origin`.
// They cannot replace an architecture, but they can expose a mistake in one. Shapes here leave out the batch
// axis, and an axis that the file leaves free is `any_extent`.
namespace modelkeep::network::rustyml_notes {

/// The shape of each input that a layer was built for, which formats 3 and 4 note. Empty if there is no note.
[[nodiscard]] std::vector<Shape> built_inputs(const Value* notes);

/// Whether a layer was built for these inputs, or has no note of them.
[[nodiscard]] bool was_built_for(const LayerDescription& layer, const Value* notes,
                                 const std::vector<Shape>& inputs);

/// A layer's output, which format 1 notes as text such as "(None, 10)".
[[nodiscard]] std::optional<Shape> printed_output(const Value* notes);

/// The input of the whole network, if the file shows every extent of it.
[[nodiscard]] std::optional<Shape> network_input(const Record& weights);

/// A wrong stride, padding or connection need not upset any weight's shape, but it changes the shapes that
/// later layers see. Throws StructureMismatch or ShapeMismatch if a layer was built for other inputs than it
/// gets, and warns if a printed output differs.
void compare_with_architecture(const Description& network, const Model& weights);

}  // namespace modelkeep::network::rustyml_notes
