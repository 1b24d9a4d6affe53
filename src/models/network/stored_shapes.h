#pragma once

#include <cstddef>
#include <optional>

#include "modelkeep/record.h"

// The shapes that a RustyML file notes beside its weights, kept under `origin`. They leave out the
// batch axis here, and a free axis is `any_extent`.
namespace modelkeep::network {

/// The input that a layer was built for. Formats 3 and 4 have it.
[[nodiscard]] std::optional<Shape> built_input(const Record& fields, std::size_t layer);

/// A layer's output as format 1 prints it.
[[nodiscard]] std::optional<Shape> printed_output(const Record& fields, std::size_t layer);

/// The input of the whole network, if the file shows every extent of it.
[[nodiscard]] std::optional<Shape> stored_input(const Record& fields);

}  // namespace modelkeep::network
