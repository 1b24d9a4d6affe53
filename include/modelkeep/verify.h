#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "modelkeep/export.h"
#include "modelkeep/file.h"
#include "modelkeep/tensor.h"

namespace modelkeep {

/// What a sound file turned out to be.
struct Verification {
  std::string format = {};
  /// Empty if the file shows none.
  std::string version = {};
  /// The model's kind, or the name of its type in the library that wrote it.
  std::string type = {};
  /// Whether checksums covered every byte. Without them only the structure is known to be valid.
  bool checksummed = false;
  /// How many stored input rows were run and gave their stored outputs.
  std::size_t replayed_rows = 0;
};

/// Checks all that can be checked of a file, and throws what `load` would; CorruptFile too if the model no
/// longer gives the outputs stored with it. A set of tensors is streamed, so it need not fit in memory.
MODELKEEP_API Verification verify(const std::filesystem::path& path, const LoadOptions& options = {});

/// One tensor, by the name that `inspect` shows. Of a safetensors file only the header and that tensor
/// are read and checked. Throws StructureMismatch if there is none of that name.
[[nodiscard]] MODELKEEP_API Tensor load_tensor(const std::filesystem::path& path, std::string_view name,
                                               const LoadOptions& options = {});

}  // namespace modelkeep
