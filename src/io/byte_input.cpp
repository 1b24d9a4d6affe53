#include "io/byte_input.h"

#include <cerrno>
#include <istream>

#include "io/input_file.h"
#include "io/waiting.h"
#include "modelkeep/error.h"

#if __has_include(<ext/stdio_filebuf.h>) && defined(__GLIBCXX__)
#include <ext/stdio_filebuf.h>
#define MODELKEEP_HAS_STDIO_FILEBUF
#endif

namespace modelkeep {
namespace {

class PathInput final : public ByteInput {
 public:
  explicit PathInput(const std::filesystem::path& path) : file_(path) {}

  std::size_t read_some(std::span<std::byte> out) override { return file_.read(out); }
  bool is_ready(std::chrono::milliseconds patience) override {
    return file_.size() || becomes_readable(file_.descriptor(), patience);
  }
  [[nodiscard]] std::optional<std::uint64_t> size() const override { return file_.size(); }

 private:
  InputFile file_;
};

/// A stream cannot wait for a limited time, or tell a pause from the end, but its descriptor can. libstdc++
/// shows the one behind std::cin, once that is no longer synchronised with C's stdin.
std::optional<int> descriptor_behind([[maybe_unused]] const std::istream& stream) {
#ifdef MODELKEEP_HAS_STDIO_FILEBUF
  if (auto* buffer = dynamic_cast<__gnu_cxx::stdio_filebuf<char>*>(stream.rdbuf())) return buffer->fd();
#endif
  return std::nullopt;
}

class StreamInput final : public ByteInput {
 public:
  explicit StreamInput(std::istream& stream) : stream_(&stream), descriptor_(descriptor_behind(stream)) {}

  std::size_t read_some(std::span<std::byte> out) override {
    std::size_t count = take_arrived(out);
    if (count == 0 && !out.empty() && read_fully(out.first(1)) == 1) count = 1 + take_arrived(out.subspan(1));
    return count;
  }

  std::size_t read_fully(std::span<std::byte> out) override {
    stream_->read(reinterpret_cast<char*>(out.data()), std::ssize(out));
    return count_read();
  }

  bool is_ready(std::chrono::milliseconds patience) override {
    if (!stream_->good() || stream_->rdbuf()->in_avail() != 0) return true;
    return descriptor_ && becomes_readable(*descriptor_, patience);
  }

 private:
  std::size_t take_arrived(std::span<std::byte> out) {
    stream_->readsome(reinterpret_cast<char*>(out.data()), std::ssize(out));
    return count_read();
  }

  [[nodiscard]] std::size_t count_read() const {
    if (stream_->bad()) throw IoError("cannot read", {errno, std::generic_category()}, "");
    return static_cast<std::size_t>(stream_->gcount());
  }

  std::istream* stream_;
  std::optional<int> descriptor_;
};

}  // namespace

std::size_t ByteInput::read_fully(std::span<std::byte> out) {
  std::size_t size = 0;
  while (size < out.size()) {
    const std::size_t added = read_some(out.subspan(size));
    if (added == 0) break;
    size += added;
  }
  return size;
}

std::unique_ptr<ByteInput> input_from(const std::filesystem::path& path) {
  return std::make_unique<PathInput>(path);
}

std::unique_ptr<ByteInput> input_from(std::istream& stream) { return std::make_unique<StreamInput>(stream); }

}  // namespace modelkeep
