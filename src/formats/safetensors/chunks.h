#pragma once

// Arrays are checksummed in chunks of 1 MiB, and an array's checksum is the checksum of its chunks'
// checksums. That lets several threads hash one large array. The size of a chunk is therefore part of the
// format.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/function_ref.h"
#include "formats/safetensors/container.h"

namespace modelkeep::safetensors {

inline constexpr std::size_t chunk_bytes = std::size_t{1} << 20U;

/// At most `chunk_bytes` of one entry.
struct Chunk {
  std::size_t entry;
  /// Counted from the start of the entry.
  std::size_t offset;
  std::size_t size;
  /// Set by `examine`.
  std::uint64_t checksum = 0;
  bool stray_bool = false;

  /// Looks at the chunk's bytes, which are at `data`: takes their checksum, and notes a bool that is not 0 or
  /// 1.
  void examine(DType dtype, const std::byte* data, bool with_checksum);
};

/// Entries cut into chunks, so that threads can share a large one and take many small ones at a time.
class Chunks {
 public:
  explicit Chunks(std::span<const Entry* const> entries);

  /// Calls `visit`, from several threads, for each batch: consecutive chunks of at most `chunk_bytes` in all.
  /// It reports the bytes done so far as progress, out of `progress_total`. One of the threads first runs
  /// `side_job`.
  void for_each_batch(std::uint64_t progress_total, FunctionRef<void(std::span<Chunk>)> visit,
                      std::optional<FunctionRef<void()>> side_job = {});

  /// Entry by entry, and by rising offset within each.
  [[nodiscard]] std::span<Chunk> all() { return chunks_; }
  [[nodiscard]] std::span<const Chunk> chunks_of(std::size_t entry) const;

  /// Call these two only after `examine` has seen each of the entry's chunks.
  [[nodiscard]] std::uint64_t checksum(std::size_t entry) const;
  /// Whether a bool is stored as something other than 0 or 1.
  [[nodiscard]] bool has_stray_bool(std::size_t entry) const;

 private:
  std::vector<Chunk> chunks_;
  /// The position in `chunks_` at which each entry, and each batch, starts. The last item is the end.
  std::vector<std::size_t> entry_starts_;
  std::vector<std::size_t> batch_starts_;
};

}  // namespace modelkeep::safetensors
