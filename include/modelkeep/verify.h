#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "modelkeep/export.h"
#include "modelkeep/file.h"
#include "modelkeep/tensor.h"

namespace modelkeep {

/// What `verify` found out about a file that passed.
struct Verification {
  /// The name of the file's format, such as "safetensors".
  std::string format = {};
  /// The version of that format. Empty if the file does not show one.
  std::string version = {};
  /// The model's kind, or the name of its type in the library that wrote it.
  std::string type = {};
  /// Whether checksums covered every byte. If not, the file's structure is valid, but a changed weight would
  /// not have been noticed.
  bool checksummed = false;
  /// A model may store sample rows together with the answers that it gave where it was trained. This is how
  /// many such rows were run again and gave the same answers.
  std::size_t replayed_rows = 0;
};

/// Checks everything that can be checked of a file: its structure, its checksums and any stored answers.
/// Throws what `load` would, and CorruptFile if the model no longer gives the stored answers. A plain set of
/// tensors is read in pieces, so it need not fit in memory.
MODELKEEP_API Verification verify(const std::filesystem::path& path, const LoadOptions& options = {});

/// Loads one tensor of a file, by the name that `inspect` shows for it. From a safetensors file it reads and
/// checks only the header and that tensor. Throws StructureMismatch if no tensor has that name.
[[nodiscard]] MODELKEEP_API Tensor load_tensor(const std::filesystem::path& path, std::string_view name,
                                               const LoadOptions& options = {});

}  // namespace modelkeep
