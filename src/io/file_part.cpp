#include "io/file_part.h"

#include <fmt/format.h>
#include <libdeflate.h>
#include <zlib.h>

#include <algorithm>
#include <new>
#include <vector>

#include "core/buffer.h"
#include "core/parallel.h"
#include "core/sizes.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

/// Content is summed in pieces of this size, each while it is still in the cache from being read.
constexpr std::size_t summed_piece_bytes = std::size_t{256} << 10U;

}  // namespace

/// zlib's decompressor, fed from the file.
class PartStream::Inflater {
 public:
  explicit Inflater(const PartStream& owner) : owner_(owner) {
    // A negative window size means that the data has no zlib header, as in a zip archive.
    if (inflateInit2(&stream_, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  Inflater(const Inflater&) = delete;
  Inflater& operator=(const Inflater&) = delete;
  ~Inflater() { inflateEnd(&stream_); }

  /// Returns how many bytes it wrote, which is less than was asked only at the end of the data.
  std::size_t fill(std::span<std::byte> out) {
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = static_cast<uInt>(out.size());
    while (stream_.avail_out > 0 && !ended_) {
      if (stream_.avail_in == 0) feed();
      const int result = inflate(&stream_, Z_NO_FLUSH);
      if (result == Z_MEM_ERROR) throw std::bad_alloc();
      ended_ = result == Z_STREAM_END;
      if (result != Z_OK && !ended_) owner_.fail("is damaged: it cannot be decompressed");
    }
    return out.size() - stream_.avail_out;
  }

 private:
  /// Reads start small and grow, since a caller may want only a header.
  void feed() {
    constexpr std::uint64_t first_read = 2048;
    const std::uint64_t wanted = std::clamp<std::uint64_t>(4 * fed_, first_read, summed_piece_bytes);
    input_.resize(std::min(wanted, *owner_.part_.deflated_size - fed_));
    owner_.source_.read_at(owner_.start_ + fed_, input_);
    fed_ += input_.size();
    stream_.next_in = reinterpret_cast<Bytef*>(input_.data());
    stream_.avail_in = static_cast<uInt>(input_.size());
  }

  const PartStream& owner_;
  z_stream stream_ = {};
  Bytes input_;
  std::uint64_t fed_ = 0;
  bool ended_ = false;
};

PartStream::PartStream(const Source& source, const FilePart& part)
    : source_(source),
      part_(part),
      start_(part.locate()),
      inflater_(part.deflated_size ? std::make_unique<Inflater>(*this) : nullptr) {}

PartStream::~PartStream() = default;

void PartStream::read(std::span<std::byte> out) { advance(out.data(), out.size()); }

void PartStream::skip(std::uint64_t count) { advance(nullptr, count); }

void PartStream::finish() {
  skip(remaining());
  std::byte extra{};
  if (inflater_ && inflater_->fill({&extra, 1}) > 0) fail("is damaged: it is longer than its stated size");
  if (part_.crc && crc_ != *part_.crc)
    fail(fmt::format("is damaged: expected the CRC-32 {:08x}, found {:08x}", *part_.crc, crc_));
}

void PartStream::advance(std::byte* out, std::uint64_t count) {
  if (count > remaining()) fail("is cut off");
  if (count == 0) return;
  if (inflater_) {
    advance_deflated(out, count);
  } else if (out != nullptr || part_.crc) {
    advance_stored(out, count);
  }
  position_ += count;
}

void PartStream::advance_stored(std::byte* out, std::uint64_t count) {
  // Each thread sums chunks of its own. The CRC of the whole follows from theirs and their lengths.
  constexpr std::size_t chunk_bytes = std::size_t{2} << 20U;
  std::vector<std::uint32_t> sums(ceil_div(count, chunk_bytes));
  parallel_for(count, chunk_bytes, [&](std::size_t begin, std::size_t end) {
    const auto scratch = out == nullptr ? allocate(std::min(end - begin, summed_piece_bytes)) : nullptr;
    std::uint32_t sum = begin == 0 ? crc_ : 0;
    for (std::size_t at = begin; at < end; at += summed_piece_bytes) {
      const std::span piece(out == nullptr ? scratch.get() : out + at,
                            std::min(end - at, summed_piece_bytes));
      source_.read_at(start_ + position_ + at, piece);
      if (part_.crc) sum = libdeflate_crc32(sum, piece.data(), piece.size());
    }
    sums[begin / chunk_bytes] = sum;
  });
  crc_ = sums.front();
  for (std::size_t chunk = 1; chunk < sums.size(); ++chunk) {
    const auto length = static_cast<z_off_t>(std::min(count - (chunk * chunk_bytes), chunk_bytes));
    crc_ = static_cast<std::uint32_t>(crc32_combine(crc_, sums[chunk], length));
  }
}

void PartStream::advance_deflated(std::byte* out, std::uint64_t count) {
  const auto scratch = out == nullptr ? allocate(std::min(count, summed_piece_bytes)) : nullptr;
  for (std::size_t at = 0; at < count; at += summed_piece_bytes) {
    check_cancelled();
    const std::span piece(out == nullptr ? scratch.get() : out + at,
                          std::min(count - at, summed_piece_bytes));
    if (inflater_->fill(piece) < piece.size()) fail("is damaged: it is shorter than its stated size");
    crc_ = libdeflate_crc32(crc_, piece.data(), piece.size());
  }
}

void PartStream::fail(const std::string& problem) const {
  throw CorruptFile(fmt::format("the entry {} {}", in_quotes(part_.name), problem), {.offset = start_});
}

std::shared_ptr<const std::byte> read_part(const Source& source, const FilePart& part) {
  PartStream stream(source, part);
  const std::shared_ptr<std::byte> memory = allocate(part.size);
  stream.read({memory.get(), part.size});
  stream.finish();
  return memory;
}

}  // namespace modelkeep
