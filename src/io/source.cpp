#include "io/source.h"

#include <algorithm>
#include <utility>

#include "core/buffer.h"
#include "core/parallel.h"
#include "core/work_scope.h"
#include "io/input_file.h"
#include "io/paths.h"
#include "io/source_backend.h"
#include "modelkeep/error.h"
#include "modelkeep/record.h"

namespace modelkeep {
namespace {

constexpr std::size_t head_bytes = 4096;

}  // namespace

Source::Source(std::span<const std::byte> bytes, std::string name)
    : name_(std::move(name)), size_(bytes.size()), content_(bytes) {}

Source Source::open(const std::filesystem::path& path) {
  Source source({}, path.string());
  source.path_ = path;
  if (is_url(path)) {
    source.backend_ = remote_backend(path);
  } else if (InputFile input(path); input.is_pipe_or_socket()) {
    source.read_stream(input);
    return source;
  } else {
    source.backend_ = local_backend(path, std::move(input));
  }
  source.size_ = source.backend_->size();
  source.head_ = allocate(head_bytes);
  source.read_at(0, {source.head_.get(), std::min(source.size_, head_bytes)});
  return source;
}

std::optional<Source> Source::open_unless(const std::filesystem::path& path,
                                          std::initializer_list<std::errc> excuses) {
  try {
    return open(path);
  } catch (const IoError& error) {
    if (std::ranges::none_of(excuses, [&](std::errc excuse) { return error.code() == excuse; })) throw;
    return std::nullopt;
  }
}

Source Source::sibling(std::string_view name) const {
  if (!path_) throw InvalidInput("this file names others beside it, so it must be opened by its path");
  return open(path_->parent_path() / name);
}

void Source::read_stream(InputFile& stream) {
  constexpr std::size_t step = std::size_t{64} << 10U;
  const auto content = std::make_shared<Bytes>();
  while (true) {
    content->resize(size_ + step);
    const std::size_t count = stream.read(std::span(*content).subspan(size_));
    if (count == 0) break;
    size_ += count;
  }
  content_ = {content->data(), size_};
  owner_ = content;
}

std::span<const std::byte> Source::head() const noexcept {
  return {head_ ? head_.get() : content_.data(), std::min(size_, head_bytes)};
}

std::span<const std::byte> Source::bytes() const {
  if (size_ <= head_bytes) return head();
  if (content_.empty()) {
    const std::shared_ptr<std::byte> memory = allocate(size_);
    read_all_into({memory.get(), size_});
    content_ = {memory.get(), size_};
    owner_ = memory;
  }
  return content_;
}

void Source::read_all_into(std::span<std::byte> out) const {
  constexpr std::size_t chunk_bytes = std::size_t{4} << 20U;
  parallel_for(size_, chunk_bytes,
               [&](std::size_t begin, std::size_t end) { read_at(begin, out.subspan(begin, end - begin)); });
}

void Source::read_at(std::uint64_t offset, std::span<std::byte> out) const {
  if (offset > size_ || out.size() > size_ - offset) {
    throw CorruptFile("the file is cut off", {.file = name_, .offset = size_});
  }
  if (backend_) {
    backend_->read_at(offset, out);
  } else {
    std::ranges::copy(content_.subspan(offset, out.size()), out.begin());
  }
}

std::shared_ptr<const std::byte> Source::map() const { return backend_ ? backend_->map() : nullptr; }

void Source::expect_not_replaced() const {
  if (backend_ && backend_->is_replaced()) throw SourceReplaced(name_);
}

void warn_about(const Source& source, std::string_view message) {
  warn(source.name() + (source.name().empty() ? "" : ": ") + std::string(message));
}

SourceReplaced::SourceReplaced(std::string file)
    : IoError("a save replaced the file while it was being opened",
              std::make_error_code(std::errc::resource_unavailable_try_again), std::move(file)) {}

}  // namespace modelkeep
