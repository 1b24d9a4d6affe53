// Writes the arrays of a file, whose checksums stand before them, in the header. There are two ways, which
// give the same bytes:
//
// - Arrays that come from another file are read once. The header is written with zeros for checksums, and
//   written again at the end.
// - Arrays in memory, and any that go to a sink which cannot go back, such as a pipe, are gone through twice:
//   first for the checksums, then to write them. The second pass takes the checksums again, and so notices an
//   array that has changed.
//
// Either way the data moves through two buffers, one being filled while the other is written.

#include "formats/safetensors/array_writer.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <thread>

#include "core/buffer.h"
#include "core/parallel.h"
#include "core/work_scope.h"
#include "formats/safetensors/chunks.h"
#include "modelkeep/error.h"

namespace modelkeep::safetensors {
namespace {

static_assert(chunk_bytes % stream_unit == 0);
constexpr std::size_t window_bytes = 4 * chunk_bytes;

/// Gives each array its offset and returns them in that order: the widest dtypes first, so all are aligned.
std::vector<Array*> place_arrays(std::vector<Array>& arrays) {
  std::vector<Array*> placed;
  placed.reserve(arrays.size());
  std::size_t end = 0;
  for (const std::size_t alignment : {8U, 4U, 2U, 1U}) {
    for (Array& array : arrays) {
      if (alignment_of(array.entry.dtype) != alignment) continue;
      array.entry.offset = end;
      array.entry.checksum = 0;
      end += array.entry.size;
      placed.push_back(&array);
    }
  }
  return placed;
}

std::vector<const Entry*> entries_of(const std::vector<Array*>& arrays) {
  std::vector<const Entry*> entries;
  entries.reserve(arrays.size());
  for (const Array* array : arrays) entries.push_back(&array->entry);
  return entries;
}

/// Runs both, at once if a second thread is free. `here` always runs on the calling thread: only that one
/// gets signals, which end a wait for a pipe.
void run_together(FunctionRef<void()> here, FunctionRef<void()> anywhere) {
  const std::thread::id caller = std::this_thread::get_id();
  bool ran_here = false;
  std::atomic<bool> other_taken = false;
  parallel_for(2, 1, [&](std::size_t /*begin*/, std::size_t /*end*/) {
    if (std::this_thread::get_id() == caller && !std::exchange(ran_here, true)) {
      here();
    } else if (!other_taken.exchange(true)) {
      anywhere();
    }
  });
  if (!ran_here) here();
}

class ArrayWriter {
 public:
  ArrayWriter(const Contents& contents, std::vector<Array>& arrays)
      : contents_(contents),
        arrays_(place_arrays(arrays)),
        chunks_(entries_of(arrays_)),
        data_bytes_(arrays_.empty() ? 0 : arrays_.back()->entry.offset + arrays_.back()->entry.size) {}

  void write(FunctionRef<std::string()> make_header, ByteSink& sink) {
    const bool one_pass = contents_.reader() != nullptr && sink.can_write_at();
    progress_total_ = (one_pass ? 1 : 2) * data_bytes_;
    check_empty_arrays();
    if (!one_pass) take_checksums();
    const std::string header = make_header();
    sink.reserve(header.size() + data_bytes_);
    sink.write_text(header);
    pass([&](std::span<const std::byte> data) { sink.write(data); });
    if (!one_pass) return;
    settle_checksums();
    sink.write_at(0, bytes_of(make_header()));
  }

 private:
  /// They have no chunks, and so no pass would read them.
  void check_empty_arrays() const {
    for (const Array* array : arrays_) {
      const auto position = array->entry.size == 0 ? contents_.position_at(array->data) : std::nullopt;
      if (position) contents_.reader()->stream(*position)->read({});
    }
  }

  void take_checksums() {
    if (contents_.reader() != nullptr) {
      pass([](std::span<const std::byte> /*data*/) {});
    } else {
      chunks_.for_each_batch(progress_total_, [&](std::span<Chunk> batch) {
        for (Chunk& chunk : batch) {
          const Array& array = *arrays_[chunk.entry];
          chunk.examine(array.entry.dtype, array.data + chunk.offset, true);
        }
      });
      progress_ = data_bytes_;
    }
    settle_checksums();
  }

  void settle_checksums() {
    for (std::size_t index = 0; index < arrays_.size(); ++index) {
      Entry& entry = arrays_[index]->entry;
      if (chunks_.has_stray_bool(index))
        throw InvalidInput("expected every bool to be 0 or 1", {.field = entry.name});
      entry.checksum = chunks_.checksum(index);
    }
    settled_ = true;
  }

  /// Hands all the data to `use`, in order, a window at a time.
  void pass(FunctionRef<void(std::span<const std::byte>)> use) {
    std::array buffers = {allocate(std::min(data_bytes_, window_bytes)),
                          allocate(data_bytes_ > window_bytes ? window_bytes : 0)};
    std::span<Chunk> rest = chunks_.all();
    std::span<const std::byte> ready = fill(buffers[0].get(), rest);
    while (!rest.empty()) {
      std::span<const std::byte> next;
      run_together([&] { use(ready); }, [&] { next = fill(buffers[1].get(), rest); });
      report_progress(progress_ += ready.size(), progress_total_);
      std::swap(buffers[0], buffers[1]);
      ready = next;
    }
    use(ready);
    report_progress(progress_ += ready.size(), progress_total_);
  }

  /// Takes as many chunks from the front of `rest` as fit a window, and puts their bytes into `buffer`.
  std::span<const std::byte> fill(std::byte* buffer, std::span<Chunk>& rest) {
    std::size_t filled = 0;
    while (!rest.empty() && filled + rest.front().size <= window_bytes) {
      std::size_t count = 0;
      std::size_t size = 0;
      while (count < rest.size() && rest[count].entry == rest.front().entry &&
             filled + size + rest[count].size <= window_bytes) {
        size += rest[count++].size;
      }
      fetch(rest.first(count), {buffer + filled, size});
      rest = rest.subspan(count);
      filled += size;
    }
    return {buffer, filled};
  }

  /// `run` is consecutive chunks of one array.
  void fetch(std::span<Chunk> run, std::span<std::byte> out) {
    const Array& array = *arrays_[run.front().entry];
    const auto position = contents_.position_at(array.data);
    if (position) {
      if (run.front().offset == 0) stream_ = contents_.reader()->stream(*position);
      stream_->read(out);
    }
    for (Chunk& chunk : run) {
      std::byte* const copy = out.data() + (chunk.offset - run.front().offset);
      if (!position) std::memcpy(copy, array.data + chunk.offset, chunk.size);
      // Borrowed values, such as NumPy's, may have changed since they were hashed, and a file that can never
      // be opened must not replace a sound one. So it is the copy, which gets written, that is checked.
      const std::uint64_t earlier = chunk.checksum;
      chunk.examine(array.entry.dtype, copy, true);
      if (settled_ && chunk.checksum != earlier) {
        throw InvalidInput(
            "its values changed while it was being saved; pause what changes them, or save a copy",
            {.field = array.entry.name});
      }
    }
  }

  const Contents& contents_;
  /// By offset.
  std::vector<Array*> arrays_;
  Chunks chunks_;
  std::size_t data_bytes_;
  /// Whether the checksums are known.
  bool settled_ = false;
  /// That of the unread array which is being copied.
  std::unique_ptr<TensorStream> stream_;
  std::uint64_t progress_ = 0;
  std::uint64_t progress_total_ = 0;
};

}  // namespace

FlatFields flatten(const Contents& contents) {
  const Model& outline = contents.outline();
  FlatFields flat(outline.kind(), outline.fields(), outline.notes());
  for (Array& array : flat.arrays) {
    const auto position = contents.position_at(array.data);
    if (!position) continue;
    TensorInfo stored = contents.reader()->info(*position);
    array.entry.size = stored.bytes();
    array.entry.dtype = stored.dtype;
    array.entry.shape = std::move(stored.shape);
  }
  return flat;
}

void write_arrays(const Contents& contents, std::vector<Array>& arrays,
                  FunctionRef<std::string()> make_header, ByteSink& sink) {
  ArrayWriter(contents, arrays).write(make_header, sink);
}

}  // namespace modelkeep::safetensors
