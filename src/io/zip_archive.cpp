// Lists a zip archive with minizip, the reader that comes with zlib. minizip only finds the entries. Their
// content is read by PartStream, which can do so on several threads and without a copy.

#include "io/zip_archive.h"

#include <fmt/core.h>
#include <minizip/unzip.h>

#include <algorithm>
#include <array>
#include <exception>
#include <mutex>
#include <unordered_set>
#include <utility>

#include "core/text.h"
#include "io/byte_reader.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

constexpr std::string_view zip_entry_magic = "PK\x03\x04";

/// The file as minizip sees it. minizip reads a byte at a time and goes back and forth between the directory
/// and the entries' own headers, so the last block read of each is kept.
class ZipInput {
 public:
  enum Region : std::uint8_t { directory, entry_header };

  explicit ZipInput(const Source& source) : source_(source) {}

  void turn_to(Region region) { region_ = region; }

  /// Returns how many bytes there were.
  std::size_t read_at(std::uint64_t offset, std::span<std::byte> out) {
    Block& block = blocks_.at(region_);
    std::size_t done = 0;
    while (done < out.size() && offset < source_.size()) {
      if (offset < block.start || offset - block.start >= block.bytes.size()) load(block, offset);
      const std::size_t count = std::min(out.size() - done, block.start + block.bytes.size() - offset);
      std::copy_n(&block.bytes[offset - block.start], count, &out[done]);
      done += count;
      offset += count;
    }
    return done;
  }

  /// An exception must not pass through C, so one from the source waits here until minizip has returned.
  void rethrow_failure() {
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  }

  zlib_filefunc64_def callbacks() {
    return {.zopen64_file = [](void* self, const void*, int) { return self; },
            .zread_file = [](void* self, void*, void* out, uLong size) { return of(self).read(out, size); },
            .zwrite_file = nullptr,
            .ztell64_file = [](void* self, void*) -> ZPOS64_T { return of(self).position_; },
            .zseek64_file = [](void* self, void*, ZPOS64_T to, int from) { return of(self).seek(to, from); },
            .zclose_file = [](void*, void*) { return 0; },
            // minizip takes a short read for a zero unless it is told that this was an error.
            .zerror_file = [](void*, void*) { return 1; },
            .opaque = this};
  }

 private:
  struct Block {
    std::size_t capacity;
    std::uint64_t start = 0;
    Bytes bytes = {};
  };

  static ZipInput& of(void* self) { return *static_cast<ZipInput*>(self); }

  void load(Block& block, std::uint64_t offset) const {
    const std::uint64_t start = offset - (offset % block.capacity);
    Bytes bytes(std::min(block.capacity, source_.size() - start));
    source_.read_at(start, bytes);
    block = {block.capacity, start, std::move(bytes)};
  }

  uLong read(void* out, uLong size) noexcept {
    if (failure_) return 0;
    try {
      const std::size_t count = read_at(position_, {static_cast<std::byte*>(out), size});
      position_ += count;
      return count;
    } catch (...) {
      failure_ = std::current_exception();
      return 0;
    }
  }

  long seek(std::uint64_t offset, int origin) noexcept {
    if (origin == ZLIB_FILEFUNC_SEEK_SET) position_ = 0;
    if (origin == ZLIB_FILEFUNC_SEEK_END) position_ = source_.size();
    position_ += offset;
    return 0;
  }

  const Source& source_;
  std::array<Block, 2> blocks_ = {Block{std::size_t{64} << 10U}, Block{1024}};
  Region region_ = directory;
  std::uint64_t position_ = 0;
  std::exception_ptr failure_;
};

/// An open archive. Its entries keep it alive, to find their starts with.
class ZipDirectory : public std::enable_shared_from_this<ZipDirectory> {
 public:
  explicit ZipDirectory(const Source& source) : source_(source), input_(source) {
    zlib_filefunc64_def callbacks = input_.callbacks();
    archive_.reset(unzOpen2_64("", &callbacks));
    input_.rethrow_failure();
    if (archive_ == nullptr || !has_end_record()) {
      throw CorruptFile("this zip archive has no directory at its end, so it is cut off or damaged",
                        {.offset = source.size()});
    }
  }

  std::vector<FilePart> entries() {
    unz_global_info64 archive = {};
    expect_ok(unzGetGlobalInfo64(archive_.get(), &archive));
    std::vector<FilePart> entries;
    std::unordered_set<std::string> names;
    std::string name_buffer(std::size_t{1} << 16U, '\0');
    std::uint64_t unclaimed = source_.size();
    for (std::uint64_t index = 0; index < archive.number_entry; ++index) {
      expect_ok(index == 0 ? unzGoToFirstFile(archive_.get()) : unzGoToNextFile(archive_.get()));
      unz_file_info64 info = {};
      expect_ok(unzGetCurrentFileInfo64(archive_.get(), &info, name_buffer.data(), name_buffer.size(),
                                        nullptr, 0, nullptr, 0));
      std::string name = name_buffer.substr(0, info.size_filename);
      if (name.ends_with('/') && info.uncompressed_size == 0) continue;
      // Two readers could each take another of two entries with one name.
      if (!names.insert(name).second) fail(name, "is listed twice");
      // Entries that overlap would let a small file hold any amount.
      if (info.compressed_size > unclaimed) fail(name, "does not fit in the file beside the others");
      unclaimed -= info.compressed_size;
      entries.push_back(current_entry(std::move(name), info));
    }
    return entries;
  }

 private:
  [[noreturn]] static void fail(std::string_view name, std::string_view problem) {
    throw CorruptFile(fmt::format("the entry {} {}", in_quotes(name), problem));
  }

  /// minizip opens a zip64 archive without this last record, but other readers do not.
  bool has_end_record() {
    constexpr std::size_t record_bytes = 22;
    constexpr std::size_t longest_comment = 0xFFFF;
    Bytes tail(std::min(source_.size(), record_bytes + longest_comment));
    input_.read_at(source_.size() - tail.size(), tail);
    return tail.size() >= record_bytes &&
           text_of(tail).rfind("PK\x05\x06", tail.size() - record_bytes) != std::string_view::npos;
  }

  void expect_ok(int result) {
    input_.rethrow_failure();
    if (result != UNZ_OK) throw CorruptFile("the zip archive's directory is damaged");
  }

  FilePart current_entry(std::string name, const unz_file_info64& info) {
    constexpr uLong encrypted_flag = 1;
    const bool deflated = info.compression_method == Z_DEFLATED;
    if ((info.flag & encrypted_flag) != 0)
      throw UnsupportedFormat(fmt::format("the entry {} is encrypted", in_quotes(name)));
    if (!deflated && info.compression_method != 0) {
      throw UnsupportedFormat(
          fmt::format("the entry {} is compressed with zip method {}; only deflate is read", in_quotes(name),
                      info.compression_method));
    }
    if (!deflated && info.compressed_size != info.uncompressed_size) fail(name, "has two different sizes");
    unz64_file_pos listed_at = {};
    expect_ok(unzGetFilePos64(archive_.get(), &listed_at));
    auto locate = [self = shared_from_this(), listed_at, name, size = info.compressed_size] {
      return self->start_of(listed_at, name, size);
    };
    return {.name = std::move(name),
            .size = info.uncompressed_size,
            .locate = std::move(locate),
            .deflated_size = deflated ? std::optional<std::uint64_t>(info.compressed_size) : std::nullopt,
            .crc = static_cast<std::uint32_t>(info.crc)};
  }

  std::uint64_t start_of(const unz64_file_pos& listed_at, const std::string& name, std::uint64_t size) {
    const std::scoped_lock lock(mutex_);
    input_.turn_to(ZipInput::directory);
    expect_ok(unzGoToFilePos64(archive_.get(), &listed_at));
    input_.turn_to(ZipInput::entry_header);
    const int opened = unzOpenCurrentFile2(archive_.get(), nullptr, nullptr, /*raw=*/1);
    const std::uint64_t start = unzGetCurrentFileZStreamPos64(archive_.get());
    const auto extra_bytes = static_cast<std::uint64_t>(unzGetLocalExtrafield(archive_.get(), nullptr, 0));
    unzCloseCurrentFile(archive_.get());
    input_.rethrow_failure();
    if (opened != UNZ_OK) fail(name, "has a damaged header");

    // No checksum covers a name, but the header repeats it.
    Bytes repeated(name.size());
    input_.read_at(start - extra_bytes - name.size(), repeated);
    if (text_of(repeated) != name) fail(name, "has another name in its header");
    if (start > source_.size() || size > source_.size() - start) fail(name, "is cut off");
    return start;
  }

  const Source& source_;
  ZipInput input_;
  std::unique_ptr<void, int (*)(unzFile)> archive_{nullptr, unzClose};
  std::mutex mutex_;
};

}  // namespace

bool starts_like_zip(const Source& source) { return text_of(source.head()).starts_with(zip_entry_magic); }

std::string_view first_zip_name(const Source& source) {
  constexpr std::size_t length_at = 26;
  constexpr std::size_t name_at = 30;
  if (!starts_like_zip(source) || source.size() < name_at) return {};
  ByteReader header(source.head().subspan(length_at));
  return text_of(source.head()).substr(name_at, header.read<std::uint16_t>("name length"));
}

std::vector<FilePart> zip_entries(const Source& source) {
  return std::make_shared<ZipDirectory>(source)->entries();
}

}  // namespace modelkeep
