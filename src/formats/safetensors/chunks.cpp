#include "formats/safetensors/chunks.h"

#include <algorithm>
#include <atomic>

#include "core/parallel.h"
#include "core/sizes.h"
#include "core/work_scope.h"
#include "io/checksum.h"

namespace modelkeep::safetensors {

void Chunk::examine(DType dtype, const std::byte* data, bool with_checksum) {
  const std::span bytes(data, size);
  if (with_checksum) checksum = checksum_of(bytes);
  if (dtype == DType::boolean) {
    std::byte bits{0};
    for (const std::byte flag : bytes) bits |= flag;
    stray_bool = bits > std::byte{1};
  }
}

Chunks::Chunks(std::span<const Entry* const> entries) {
  chunks_.reserve(entries.size());
  entry_starts_.reserve(entries.size() + 1);
  std::size_t room = 0;
  for (std::size_t entry = 0; entry < entries.size(); ++entry) {
    entry_starts_.push_back(chunks_.size());
    for (std::size_t offset = 0; offset < entries[entry]->size; offset += chunk_bytes) {
      const std::size_t size = std::min(chunk_bytes, entries[entry]->size - offset);
      if (size > room) {
        batch_starts_.push_back(chunks_.size());
        room = chunk_bytes;
      }
      room -= size;
      chunks_.push_back({entry, offset, size});
    }
  }
  entry_starts_.push_back(chunks_.size());
  batch_starts_.push_back(chunks_.size());
}

void Chunks::for_each_batch(std::uint64_t progress_total, FunctionRef<void(std::span<Chunk>)> visit,
                            std::optional<FunctionRef<void()>> side_job) {
  // When two threads touch a new huge page at once, the kernel clears a page for each and throws one away. So
  // a thread takes several batches in a row, and seldom shares a page with another.
  constexpr std::size_t batches_at_a_time = 4;
  std::atomic<std::uint64_t> done = 0;
  const std::size_t batches = batch_starts_.size() - 1;
  const std::size_t side_jobs = side_job ? 1 : 0;
  parallel_for(
      side_jobs + ceil_div(batches, batches_at_a_time), 1, [&](std::size_t task, std::size_t /*end*/) {
        if (side_job && task == 0) return (*side_job)();
        const std::size_t begin = (task - side_jobs) * batches_at_a_time;
        std::uint64_t bytes = 0;
        for (std::size_t batch = begin; batch < std::min(begin + batches_at_a_time, batches); ++batch) {
          const std::span run(chunks_.data() + batch_starts_[batch],
                              chunks_.data() + batch_starts_[batch + 1]);
          visit(run);
          for (const Chunk& chunk : run) bytes += chunk.size;
        }
        report_progress(done += bytes, progress_total);
      });
  report_progress(done, progress_total);
}

std::span<const Chunk> Chunks::chunks_of(std::size_t entry) const {
  return {chunks_.data() + entry_starts_[entry], chunks_.data() + entry_starts_[entry + 1]};
}

std::uint64_t Chunks::checksum(std::size_t entry) const {
  const auto chunks = chunks_of(entry);
  if (chunks.size() == 1) return checksum_of(std::as_bytes(std::span(&chunks.front().checksum, 1)));
  std::vector<std::uint64_t> checksums(chunks.size());
  std::ranges::transform(chunks, checksums.begin(), &Chunk::checksum);
  return checksum_of(std::as_bytes(std::span(checksums)));
}

bool Chunks::has_stray_bool(std::size_t entry) const {
  return std::ranges::any_of(chunks_of(entry), &Chunk::stray_bool);
}

}  // namespace modelkeep::safetensors
