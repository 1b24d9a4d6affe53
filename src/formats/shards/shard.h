#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "formats/tensor_reader.h"
#include "io/source.h"
#include "modelkeep/file.h"

namespace modelkeep::shards {

/// One open shard: a safetensors or PyTorch file that holds a flat set of tensors.
class Shard {
 public:
  /// Opens the file `name` beside the index. Throws CorruptFile if it is missing or holds anything else, and
  /// SourceReplaced if a save has replaced the index meanwhile.
  Shard(const Source& index, const std::string& name, const LoadOptions& options);
  Shard(const Shard&) = delete;
  Shard& operator=(const Shard&) = delete;
  ~Shard() = default;

  [[nodiscard]] const std::string& file() const noexcept { return source_.name(); }
  [[nodiscard]] const TensorReader& reader() const noexcept { return *reader_; }
  /// Each tensor's name and its position in the reader. Tied tensors share a position.
  [[nodiscard]] const std::vector<std::pair<std::string, std::size_t>>& tensors() const noexcept {
    return tensors_;
  }
  [[nodiscard]] const Record& metadata() const noexcept { return metadata_; }
  /// That of a portable file, which vouches for all the file's bytes. Nothing for any other.
  [[nodiscard]] std::optional<std::uint64_t> header_checksum() const;

 private:
  void list_tensors();

  Source source_;
  std::shared_ptr<const TensorReader> reader_;
  std::vector<std::pair<std::string, std::size_t>> tensors_;
  Record metadata_;
};

}  // namespace modelkeep::shards
