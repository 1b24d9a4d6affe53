#pragma once

#include <filesystem>
#include <vector>

#include "modelkeep/export.h"
#include "modelkeep/file.h"
#include "modelkeep/tensor.h"

namespace modelkeep {

/// The tensors of a GRX or safetensors file in order, for a module that `Sequential` cannot describe.
/// Throws StructureMismatch unless there is one for each of `shapes`, ShapeMismatch for the first
/// whose shape differs, and otherwise what `load` does.
[[nodiscard]] MODELKEEP_API std::vector<Tensor> load_weights(const std::filesystem::path& path,
                                                             const std::vector<Shape>& shapes,
                                                             const LoadOptions& options = {});

/// Saves tensors in order, as `save` does. The extension ".bin" stands for GRX.
MODELKEEP_API void save_weights(const std::vector<Tensor>& tensors, const std::filesystem::path& path,
                                const SaveOptions& options = {});

}  // namespace modelkeep
