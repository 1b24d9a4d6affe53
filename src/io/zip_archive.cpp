// Lists a zip archive with minizip, the reader that comes with zlib. minizip only finds the entries. Their
// content is read by PartStream, which can do so on several threads and without a copy.

#include "io/zip_archive.h"

#include <fmt/format.h>
#include <minizip/unzip.h>

#include <algorithm>
#include <exception>
#include <unordered_set>
#include <utility>

#include "core/text.h"
#include "io/byte_reader.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

constexpr std::string_view zip_entry_magic = "PK\x03\x04";
/// Where, in an entry's own header, its name starts, and the lengths of the name and of the extra fields
/// stand.
constexpr std::size_t entry_name_at = 30;
constexpr std::size_t entry_lengths_at = 26;

/// The file as minizip sees it. minizip reads a byte at a time, so the last block that was read is kept.
class ZipInput {
 public:
  explicit ZipInput(const Source& source) : source_(source) {}

  /// Returns how many bytes there were.
  std::size_t read_at(std::uint64_t offset, std::span<std::byte> out) {
    std::size_t done = 0;
    while (done < out.size() && offset < source_.size()) {
      if (offset < block_start_ || offset - block_start_ >= block_.size()) load_block_at(offset);
      const std::size_t count = std::min(out.size() - done, block_start_ + block_.size() - offset);
      std::copy_n(&block_[offset - block_start_], count, &out[done]);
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
  static ZipInput& of(void* self) { return *static_cast<ZipInput*>(self); }

  void load_block_at(std::uint64_t offset) {
    constexpr std::size_t block_bytes = std::size_t{64} << 10U;
    const std::uint64_t start = offset - (offset % block_bytes);
    Bytes bytes(std::min(block_bytes, source_.size() - start));
    source_.read_at(start, bytes);
    block_ = std::move(bytes);
    block_start_ = start;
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
  Bytes block_;
  std::uint64_t block_start_ = 0;
  std::uint64_t position_ = 0;
  std::exception_ptr failure_;
};

[[noreturn]] void refuse_entry(std::string_view name, std::string_view problem) {
  throw CorruptFile(fmt::format("the entry {} {}", in_quotes(name), problem));
}

/// The numbers of an entry that may need more than 32 bits.
struct EntryExtent {
  std::uint64_t size;
  std::uint64_t packed_size;
  std::uint64_t header_at;
};

/// A number that does not fit its place in the directory is all ones there, and stands in an extra field.
void widen(EntryExtent& extent, std::span<const std::byte> extra_fields) {
  constexpr std::uint16_t zip64_field = 1;
  ByteReader fields(extra_fields);
  while (fields.remaining() >= 4) {
    const auto kind = fields.read<std::uint16_t>("zip field");
    ByteReader content(fields.take("zip field", fields.read<std::uint16_t>("zip field")));
    if (kind != zip64_field) continue;
    for (std::uint64_t* number : {&extent.size, &extent.packed_size, &extent.header_at}) {
      if (*number == 0xFFFFFFFF) *number = content.read<std::uint64_t>("zip64 field");
    }
    return;
  }
}

/// Where an entry's content starts: after a header of its own, which ends with its name and more extra
/// fields.
std::uint64_t content_start(const Source& source, const std::string& name, const EntryExtent& extent) {
  Bytes header(entry_name_at + name.size());
  source.read_at(extent.header_at, header);
  ByteReader lengths{std::span(header).subspan(entry_lengths_at)};
  // No checksum covers a name, but the header repeats it.
  if (!text_of(header).starts_with(zip_entry_magic) || !text_of(header).ends_with(name) ||
      lengths.read<std::uint16_t>("name length") != name.size()) {
    refuse_entry(name, "has a damaged header");
  }
  const std::uint64_t start = extent.header_at + header.size() + lengths.read<std::uint16_t>("extra length");
  if (start > source.size() || extent.packed_size > source.size() - start) refuse_entry(name, "is cut off");
  return start;
}

class ZipDirectory {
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
    std::uint64_t unclaimed = source_.size();
    for (std::uint64_t index = 0; index < archive.number_entry; ++index) {
      expect_ok(index == 0 ? unzGoToFirstFile(archive_.get()) : unzGoToNextFile(archive_.get()));
      unz_file_info64 info = {};
      expect_ok(unzGetCurrentFileInfo64(archive_.get(), &info, nullptr, 0, nullptr, 0, nullptr, 0));
      const auto [name, extent] = current_record(info);
      if (name.ends_with('/') && extent.size == 0) continue;
      // Two readers could each take another of two entries with one name.
      if (!names.insert(name).second) refuse_entry(name, "is listed twice");
      // Entries that overlap would let a small file hold any amount.
      if (extent.packed_size > unclaimed) refuse_entry(name, "does not fit in the file beside the others");
      unclaimed -= extent.packed_size;
      entries.push_back(entry_of(name, info, extent));
    }
    return entries;
  }

 private:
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

  /// minizip 1.1, which Debian 12 has, overlooks the zip64 field on 64-bit Linux, and so cannot find an entry
  /// past 4 GiB. minizip-ng cannot copy out the longest names. The name and these three numbers are therefore
  /// read here from the directory's record.
  std::pair<std::string, EntryExtent> current_record(const unz_file_info64& info) {
    constexpr std::size_t name_at = 46;
    Bytes record(name_at + info.size_filename + info.size_file_extra);
    input_.read_at(unzGetOffset64(archive_.get()), record);
    const auto number_at = [&](std::size_t at) {
      return ByteReader(std::span(record).subspan(at)).read<std::uint32_t>("zip directory");
    };
    EntryExtent extent{.size = number_at(24), .packed_size = number_at(20), .header_at = number_at(42)};
    widen(extent, std::span(record).last(info.size_file_extra));
    return {std::string(text_of(record).substr(name_at, info.size_filename)), extent};
  }

  [[nodiscard]] FilePart entry_of(const std::string& name, const unz_file_info64& info,
                                  const EntryExtent& extent) const {
    constexpr uLong encrypted_flag = 1;
    const bool deflated = info.compression_method == Z_DEFLATED;
    if ((info.flag & encrypted_flag) != 0)
      throw UnsupportedFormat(fmt::format("the entry {} is encrypted", in_quotes(name)));
    if (!deflated && info.compression_method != 0) {
      throw UnsupportedFormat(
          fmt::format("the entry {} is compressed with zip method {}; only deflate is read", in_quotes(name),
                      info.compression_method));
    }
    if (!deflated && extent.packed_size != extent.size) refuse_entry(name, "has two different sizes");
    // Deflate spends at least two bits on a run of 258 bytes.
    constexpr std::uint64_t best_ratio = 1032;
    if (extent.size / best_ratio > extent.packed_size)
      refuse_entry(name, "states a size that its compressed bytes cannot hold");
    return {.name = name,
            .size = extent.size,
            .locate = [&source = source_, name, extent] { return content_start(source, name, extent); },
            .deflated_size = deflated ? std::optional(extent.packed_size) : std::nullopt,
            .crc = static_cast<std::uint32_t>(info.crc)};
  }

  const Source& source_;
  ZipInput input_;
  std::unique_ptr<void, int (*)(unzFile)> archive_{nullptr, unzClose};
};

}  // namespace

bool starts_like_zip(const Source& source) { return text_of(source.head()).starts_with(zip_entry_magic); }

std::string_view first_zip_name(const Source& source) {
  if (!starts_like_zip(source) || source.size() < entry_name_at) return {};
  ByteReader header(source.head().subspan(entry_lengths_at));
  return text_of(source.head()).substr(entry_name_at, header.read<std::uint16_t>("name length"));
}

std::vector<FilePart> zip_entries(const Source& source) { return ZipDirectory(source).entries(); }

}  // namespace modelkeep
