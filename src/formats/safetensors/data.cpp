#include "formats/safetensors/data.h"

#include <algorithm>
#include <utility>

#include "core/buffer.h"
#include "core/parallel.h"
#include "core/sizes.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/safetensors/chunks.h"
#include "io/hex.h"
#include "modelkeep/error.h"

namespace modelkeep::safetensors {
namespace {

/// One pass over the data of some entries. Each chunk is checksummed as soon as it is read, while it is still
/// in the CPU's cache, and at the end each entry's checksum is compared with the stored one.
class DataPass {
 public:
  DataPass(const Source& source, std::size_t data_start, std::span<const Entry* const> entries)
      : source_(source), data_start_(data_start), entries_(entries) {}

  void run(FunctionRef<void(std::span<Chunk>)> visit,
           std::optional<FunctionRef<void()>> side_job = {}) const {
    std::uint64_t total = 0;
    for (const Entry* entry : entries_) total += entry->size;
    Chunks chunks(entries_);
    chunks.for_each_batch(total, visit, side_job);
    for (std::size_t index = 0; index < entries_.size(); ++index) check_entry(chunks, index);
  }

  [[nodiscard]] std::size_t file_offset(const Chunk& chunk) const {
    return data_start_ + entries_[chunk.entry]->offset + chunk.offset;
  }

  void examine(Chunk& chunk, const std::byte* data) const {
    const Entry& entry = *entries_[chunk.entry];
    chunk.examine(entry.dtype, data, entry.checksum.has_value());
  }

  /// Chunks that are neighbours both in the file and in memory are read by one call.
  void read(std::span<Chunk> batch, FunctionRef<std::byte*(const Chunk&)> place_of) const {
    while (!batch.empty()) {
      const std::size_t offset = file_offset(batch.front());
      std::byte* const place = place_of(batch.front());
      std::size_t count = 0;
      std::size_t size = 0;
      while (count < batch.size() && file_offset(batch[count]) == offset + size &&
             place_of(batch[count]) == place + size) {
        size += batch[count++].size;
      }
      source_.read_at(offset, {place, size});
      for (Chunk& chunk : batch.first(count)) examine(chunk, place_of(chunk));
      batch = batch.subspan(count);
    }
  }

  void check_entry(const Chunks& chunks, std::size_t index) const {
    const Entry& entry = *entries_[index];
    const auto refuse = [&](std::string problem) {
      throw CorruptFile(std::move(problem),
                        {source_.name(), data_start_ + entry.offset, "tensor " + in_quotes(entry.name)});
    };
    if (entry.checksum && *entry.checksum != chunks.checksum(index)) {
      refuse("damaged: " +
             expected_found("checksum " + to_hex64(*entry.checksum), to_hex64(chunks.checksum(index))));
    }
    if (chunks.has_stray_bool(index)) refuse("expected every bool to be 0 or 1");
  }

 private:
  const Source& source_;
  std::size_t data_start_;
  std::span<const Entry* const> entries_;
};

/// One block of memory for the data of some entries, each at an aligned place.
class SharedMemory {
 public:
  explicit SharedMemory(std::span<const Entry* const> entries) : entries_(entries) {
    places_.reserve(entries.size());
    std::size_t end = 0;
    for (const Entry* entry : entries) {
      const std::size_t alignment = alignment_of(entry->dtype);
      places_.push_back((end + alignment - 1) & ~(alignment - 1));
      end = places_.back() + entry->size;
    }
    memory_ = allocate(end);
  }

  void fill(const DataPass& pass, std::optional<FunctionRef<void()>> side_job) const {
    const auto place_of = [&](const Chunk& chunk) {
      return memory_.get() + places_[chunk.entry] + chunk.offset;
    };
    pass.run([&](std::span<Chunk> batch) { pass.read(batch, place_of); }, side_job);
  }

  [[nodiscard]] Tensor tensor(std::size_t index) const {
    return {entries_[index]->dtype, entries_[index]->shape, memory_.get() + places_[index], memory_};
  }

 private:
  std::span<const Entry* const> entries_;
  std::vector<std::size_t> places_;
  std::shared_ptr<std::byte> memory_;
};

class EntryStream final : public TensorStream {
 public:
  EntryStream(const Source& source, std::size_t data_start, const Entry& entry)
      : entry_(&entry),
        pass_(source, data_start, {&entry_, 1}),
        chunks_({&entry_, 1}),
        rest_(chunks_.all()) {}

  void read(std::span<std::byte> out) override {
    static_assert(stream_unit % chunk_bytes == 0);
    const std::span<Chunk> run = rest_.first(ceil_div(out.size(), chunk_bytes));
    rest_ = rest_.subspan(run.size());
    const auto place_of = [&](const Chunk& chunk) {
      return out.data() + (chunk.offset - run.front().offset);
    };
    constexpr std::size_t chunks_at_a_time = 4;
    parallel_for(run.size(), chunks_at_a_time, [&](std::size_t begin, std::size_t end) {
      pass_.read(run.subspan(begin, end - begin), place_of);
    });
    if (rest_.empty()) pass_.check_entry(chunks_, 0);
  }

 private:
  const Entry* entry_;
  DataPass pass_;
  Chunks chunks_;
  std::span<Chunk> rest_;
};

}  // namespace

std::unique_ptr<TensorStream> stream_entry(const Source& source, std::size_t data_start, const Entry& entry) {
  return std::make_unique<EntryStream>(source, data_start, entry);
}

Data::Data(const Source& source, std::size_t data_start, std::vector<const Entry*> entries)
    : source_(source), data_start_(data_start), entries_(std::move(entries)) {}

std::vector<Tensor> Data::read() const {
  const SharedMemory block(entries_);
  block.fill(DataPass(source_, data_start_, entries_), std::nullopt);
  std::vector<Tensor> tensors;
  tensors.reserve(entries_.size());
  for (std::size_t index = 0; index < entries_.size(); ++index) tensors.push_back(block.tensor(index));
  return tensors;
}

void Data::read(FunctionRef<void(TensorAt)> meanwhile) const {
  const SharedMemory block(entries_);
  const auto hand_over = [&] { meanwhile([&](std::size_t index) { return block.tensor(index); }); };
  block.fill(DataPass(source_, data_start_, entries_), FunctionRef<void()>(hand_over));
}

std::vector<Tensor> Data::map() const {
  const std::shared_ptr<const std::byte> mapping = source_.map();
  if (!mapping) return read();
  const DataPass pass(source_, data_start_, entries_);
  pass.run([&](std::span<Chunk> batch) {
    for (Chunk& chunk : batch) pass.examine(chunk, mapping.get() + pass.file_offset(chunk));
  });

  std::vector<Tensor> tensors;
  tensors.reserve(entries_.size());
  for (const Entry* entry : entries_) {
    const std::size_t offset = data_start_ + entry->offset;
    if (offset % alignment_of(entry->dtype) == 0) {
      tensors.emplace_back(entry->dtype, entry->shape, mapping.get() + offset, mapping);
    } else {
      tensors.emplace_back(TensorView(entry->dtype, entry->shape, mapping.get() + offset));
    }
  }
  return tensors;
}

void Data::check() const {
  // Each thread holds one batch, so this bounds the memory on any machine.
  constexpr std::size_t max_threads = 16;
  const WorkOptions bounded{.threads = std::min(thread_count(), max_threads)};
  const WorkScope scope(bounded);

  const DataPass pass(source_, data_start_, entries_);
  pass.run([&](std::span<Chunk> batch) {
    const std::size_t start = pass.file_offset(batch.front());
    const auto scratch = allocate(pass.file_offset(batch.back()) + batch.back().size - start);
    pass.read(batch, [&](const Chunk& chunk) { return scratch.get() + (pass.file_offset(chunk) - start); });
  });
}

}  // namespace modelkeep::safetensors
