#pragma once

#include <filesystem>

#include "modelkeep/export.h"
#include "modelkeep/file.h"

namespace modelkeep {

/// Writes the same bytes as `save(load(input, reading), output, writing)`, and throws what those would.
///
/// A file of tensors or saved state that goes to safetensors or GRX is copied a few megabytes at a time, so
/// it may be larger than memory. Its checksums are checked on the way, and if it is damaged, `output` stays
/// as it was. Work options that `writing` leaves unset are taken from `reading`.
///
/// The two paths may be the same, and a checkpoint then keeps its step and metric. Throws InvalidInput if
/// that would lose what cannot be had back, such as a PyTorch file or the values that a plain file leaves
/// out.
MODELKEEP_API void convert(const std::filesystem::path& input, const std::filesystem::path& output,
                           const LoadOptions& reading = {}, const SaveOptions& writing = {});

}  // namespace modelkeep
