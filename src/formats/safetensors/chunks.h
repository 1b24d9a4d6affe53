#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/function_ref.h"
#include "formats/safetensors/container.h"

namespace modelkeep::safetensors {

inline constexpr std::size_t chunk_bytes = std::size_t{1} << 20U;

/// At most `chunk_bytes` of one entry.
struct Chunk {
  std::size_t entry;
  /// Within the entry.
  std::size_t offset;
  std::size_t size;
  /// Set by `examine`.
  std::uint64_t checksum = 0;
  bool stray_bool = false;

  void examine(DType dtype, const std::byte* data, bool with_checksum);
};

/// Entries cut into chunks, so that threads can share a large one and take many small ones at a time.
class Chunks {
 public:
  explicit Chunks(std::span<const Entry* const> entries);

  /// Hands `visit`, from several threads, runs of consecutive chunks of at most `chunk_bytes` in all.
  /// Progress is reported as a share of `progress_total`.
  void for_each_batch(std::uint64_t progress_total, FunctionRef<void(std::span<Chunk>)> visit);

  [[nodiscard]] std::span<const Chunk> chunks_of(std::size_t entry) const;

  /// These two need the entry's chunks examined.
  [[nodiscard]] std::uint64_t checksum(std::size_t entry) const;
  /// Whether a bool is stored as something other than 0 or 1.
  [[nodiscard]] bool has_stray_bool(std::size_t entry) const;

 private:
  std::vector<Chunk> chunks_;
  /// Where each entry's and each batch's chunks start, and then the end.
  std::vector<std::size_t> entry_starts_;
  std::vector<std::size_t> batch_starts_;
};

}  // namespace modelkeep::safetensors
