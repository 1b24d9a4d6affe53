#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/format.h"
#include "formats/pickle/graph.h"
#include "io/file_part.h"

// `torch.save` has had two forms. Each is a pickle and, apart from it, the storages that it refers to.
namespace modelkeep::pytorch {

/// What is found in a file of either form.
struct SavedFile {
  /// The pickle's result.
  const pickle::Node* root = nullptr;
  std::vector<FilePart> parts;
  /// Which of the parts holds the storage with each key.
  std::unordered_map<std::string, std::size_t> storages;
  bool big_endian = false;
  bool has_checksums = false;
  /// The bytes that the graph's nodes point into.
  std::shared_ptr<const std::byte> pickled;
};

/// The form since PyTorch 1.6: a zip archive with one folder, which holds "data.pkl" and "data/KEY" for each
/// storage.
[[nodiscard]] Match match_zip_form(const Source& source);
void read_zip_form(const Source& source, pickle::Graph& graph, SavedFile& file);

/// The form before it: five pickles in a row, and then the storages.
[[nodiscard]] Match match_legacy_form(const Source& source);
void read_legacy_form(const Source& source, pickle::Graph& graph, SavedFile& file);

}  // namespace modelkeep::pytorch
