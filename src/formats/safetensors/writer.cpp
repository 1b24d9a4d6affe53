// Writes a portable file in two passes over the arrays. The header holds their checksums and comes first, and
// a sink cannot go back, so the first pass only computes the checksums. The second writes the data.

#include "formats/safetensors/writer.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/buffer.h"
#include "core/work_scope.h"
#include "formats/safetensors/chunks.h"
#include "formats/safetensors/flat_fields.h"
#include "formats/safetensors/header_output.h"
#include "io/checksum.h"
#include "modelkeep/error.h"

namespace modelkeep::safetensors {
namespace {

/// Gives each array its offset and returns them in that order: the widest dtypes first, so all are aligned.
std::vector<const Array*> place_arrays(std::vector<Array>& arrays) {
  std::vector<const Array*> placed;
  placed.reserve(arrays.size());
  std::size_t end = 0;
  for (const std::size_t alignment : {8U, 4U, 2U, 1U}) {
    for (Array& array : arrays) {
      if (alignment_of(array.entry.dtype) != alignment) continue;
      array.entry.offset = end;
      end += array.entry.size;
      placed.push_back(&array);
    }
  }
  return placed;
}

Chunks compute_checksums(std::vector<Array>& arrays, std::uint64_t progress_total) {
  std::vector<const Entry*> entries;
  entries.reserve(arrays.size());
  for (const Array& array : arrays) entries.push_back(&array.entry);
  Chunks chunks(entries);
  chunks.for_each_batch(progress_total, [&](std::span<Chunk> batch) {
    for (Chunk& chunk : batch) {
      const Array& array = arrays[chunk.entry];
      chunk.examine(array.entry.dtype, array.data + chunk.offset, true);
    }
  });
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    Entry& entry = arrays[index].entry;
    if (chunks.has_stray_bool(index))
      throw InvalidInput("expected every bool to be 0 or 1", {.field = entry.name});
    entry.checksum = chunks.checksum(index);
  }
  return chunks;
}

/// Borrowed values, such as NumPy's, may have changed since they were hashed, and a file that can never be
/// opened must not replace a sound one. So what is written is a copy that still has the chunk's checksum.
void write_chunk(const Array& array, const Chunk& chunk, std::byte* scratch, ByteSink& sink) {
  const std::span copy(scratch, chunk.size);
  std::memcpy(scratch, array.data + chunk.offset, chunk.size);
  if (checksum_of(copy) != chunk.checksum) {
    throw InvalidInput("its values changed while it was being saved; pause what changes them, or save a copy",
                       {.field = array.entry.name});
  }
  sink.write(copy);
}

}  // namespace

void write_portable(std::string_view kind, const Record& fields,
                    const std::optional<CheckpointInfo>& checkpoint, ByteSink& sink,
                    std::optional<std::uint64_t> version) {
  FlatFields flat(kind, fields);
  const std::vector<const Array*> placed = place_arrays(flat.arrays);
  const std::uint64_t data_size =
      placed.empty() ? 0 : placed.back()->entry.offset + placed.back()->entry.size;
  // Progress counts the data twice: hashed, then written.
  const Chunks chunks = compute_checksums(flat.arrays, 2 * data_size);
  const std::string header = portable_header(kind, flat, checkpoint, version);

  sink.reserve(header.size() + data_size);
  sink.write_text(header);
  constexpr std::size_t step = 16 * chunk_bytes;
  std::uint64_t reported = 0;
  const auto scratch = allocate(std::min<std::size_t>(data_size, chunk_bytes));
  for (const Array* array : placed) {
    for (const Chunk& chunk : chunks.chunks_of(static_cast<std::size_t>(array - flat.arrays.data()))) {
      write_chunk(*array, chunk, scratch.get(), sink);
      const std::uint64_t done = array->entry.offset + chunk.offset + chunk.size;
      if (done - reported < step && done != data_size) continue;
      reported = done;
      report_progress(data_size + done, 2 * data_size);
    }
  }
}

}  // namespace modelkeep::safetensors
