#include "formats/tensor_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <numeric>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "core/sizes.h"
#include "core/text.h"
#include "core/work_scope.h"

namespace modelkeep {
namespace {

/// A stream, and the number of bytes that it has.
struct SizedStream {
  std::size_t position;
  std::size_t bytes;
};

/// Runs whole streams, and reports their bytes as progress. A large tensor is read in long ranges, which its
/// stream may share among threads. Small ones are shared among the threads themselves.
class StreamRunner {
 public:
  StreamRunner(const TensorReader& reader, std::span<const std::size_t> positions) : reader_(reader) {
    constexpr std::size_t large = 64 * stream_unit;
    for (const std::size_t position : positions) {
      const std::size_t bytes = reader.info(position).bytes();
      (bytes >= large ? large_ : small_).push_back({position, bytes});
      total_ += bytes;
    }
  }

  /// `place_of` says where a tensor's bytes go, or gives null if they are not wanted.
  void run(FunctionRef<std::byte*(std::size_t position)> place_of) {
    constexpr std::size_t most_jobs = 256;
    parallel_for(small_.size(), ceil_div(small_.size(), most_jobs), [&](std::size_t begin, std::size_t end) {
      for (std::size_t i = begin; i < end; ++i) run_one(small_[i], place_of(small_[i].position), stream_unit);
      report_progress(done_, total_);
    });
    for (const SizedStream& tensor : large_) run_one(tensor, place_of(tensor.position), 16 * stream_unit);
    report_progress(done_, total_);
  }

 private:
  void run_one(const SizedStream& tensor, std::byte* place, std::size_t range) {
    const auto scratch = place == nullptr ? allocate(std::min(range, tensor.bytes)) : nullptr;
    const std::unique_ptr<TensorStream> stream = reader_.stream(tensor.position);
    std::size_t offset = 0;
    do {
      if (offset > 0) report_progress(done_, total_);
      const std::size_t size = std::min(range, tensor.bytes - offset);
      stream->read({place == nullptr ? scratch.get() : place + offset, size});
      offset += size;
      done_ += size;
    } while (offset < tensor.bytes);
  }

  const TensorReader& reader_;
  std::vector<SizedStream> small_;
  std::vector<SizedStream> large_;
  std::uint64_t total_ = 0;
  std::atomic<std::uint64_t> done_ = 0;
};

std::vector<std::size_t> all_positions(const TensorReader& reader) {
  std::vector<std::size_t> positions(reader.count());
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

}  // namespace

std::size_t TensorInfo::size() const { return checked_product(shape).value(); }
std::size_t TensorInfo::bytes() const { return byte_size(dtype, shape).value(); }
std::string TensorInfo::text() const { return fmt::format("{} {}", dtype_name(dtype), shape_text(shape)); }

std::optional<std::size_t> TensorReader::find(std::string_view /*name*/) const { return std::nullopt; }

Tensor TensorReader::read(std::size_t position, bool /*map*/) const {
  const TensorInfo tensor = info(position);
  const auto memory = allocate(tensor.bytes());
  StreamRunner(*this, {&position, 1}).run([&](std::size_t /*position*/) { return memory.get(); });
  return {tensor.dtype, tensor.shape, memory.get(), memory};
}

std::vector<Tensor> TensorReader::read_all(bool /*map*/) const {
  std::vector<Tensor> tensors;
  std::vector<std::byte*> places;
  for (std::size_t position = 0; position < count(); ++position) {
    const TensorInfo tensor = info(position);
    const auto memory = allocate(tensor.bytes());
    places.push_back(memory.get());
    tensors.emplace_back(tensor.dtype, tensor.shape, memory.get(), memory);
  }
  StreamRunner(*this, all_positions(*this)).run([&](std::size_t position) { return places[position]; });
  return tensors;
}

void TensorReader::check() const {
  // Each thread holds one range, so this bounds the memory on any machine.
  constexpr std::size_t max_threads = 16;
  const WorkOptions bounded{.threads = std::min(thread_count(), max_threads)};
  const WorkScope scope(bounded);
  StreamRunner(*this, all_positions(*this)).run([](std::size_t /*position*/) -> std::byte* {
    return nullptr;
  });
}

Record TensorReader::read_fields(bool map) const {
  const std::vector<Tensor> tensors = read_all(map);
  return fields([&](std::size_t position) { return tensors[position]; });
}

}  // namespace modelkeep
