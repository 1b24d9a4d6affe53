// Reads a file at a URL. Decoders read in pieces that suit a disk, but each request to a store costs many
// milliseconds however small it is. So once the reads follow one another, more is fetched than was asked for,
// and kept for the next ones. That read-ahead is an eighth of what has been read in a row, so a caller that
// wants only a header or one tensor never pays for much more.

#include <algorithm>
#include <array>
#include <mutex>

#include "core/buffer.h"
#include "io/remote.h"
#include "io/source.h"
#include "io/source_backend.h"

namespace modelkeep {
namespace {

constexpr std::size_t min_fetch_bytes = 4096;
constexpr std::size_t max_fetch_bytes = std::size_t{32} << 20U;

class RemoteBackend final : public SourceBackend {
 public:
  explicit RemoteBackend(const std::filesystem::path& url)
      : url_(url.string()), storage_(storage_for(url)), file_(storage_->open(url_)), size_(file_->size()) {}

  [[nodiscard]] std::size_t size() const override { return size_; }

  void read_at(std::uint64_t offset, std::span<std::byte> out) const override {
    const std::scoped_lock lock(mutex_);
    while (!out.empty()) {
      std::size_t count = copy_kept(offset, out);
      if (count == 0) count = fetch_for(offset, out.first(std::min(out.size(), max_fetch_bytes)));
      offset += count;
      out = out.subspan(count);
    }
  }

  [[nodiscard]] bool is_replaced() const override {
    const std::scoped_lock lock(mutex_);
    return !file_->read(0, {});
  }

 private:
  struct KeptRange {
    std::uint64_t start = 0;
    std::size_t size = 0;
    std::shared_ptr<std::byte> bytes;
  };

  /// Fills as much of the front of `out` as one kept range has, and returns how much that is.
  std::size_t copy_kept(std::uint64_t offset, std::span<std::byte> out) const {
    for (const KeptRange& kept : kept_) {
      if (offset < kept.start || offset >= kept.start + kept.size) continue;
      const std::size_t count = std::min<std::size_t>(out.size(), kept.start + kept.size - offset);
      std::copy_n(kept.bytes.get() + (offset - kept.start), count, out.begin());
      return count;
    }
    return 0;
  }

  /// Fetches at `offset`, fills the front of `out` and returns how much of it that is.
  std::size_t fetch_for(std::uint64_t offset, std::span<std::byte> out) const {
    const std::size_t size = std::min<std::size_t>(size_to_fetch(offset, out.size()), size_ - offset);
    if (size <= out.size()) {
      fetch(offset, out);
      return out.size();
    }
    kept_[1] = std::exchange(kept_[0], {});
    KeptRange fetched{offset, size, allocate(size)};
    fetch(offset, {fetched.bytes.get(), size});
    kept_[0] = std::move(fetched);
    return copy_kept(offset, out);
  }

  /// Several threads ask for neighbouring pieces out of order. So a small step forward still counts as in a
  /// row, and a step back ends the run only if no read goes on with it for a while.
  std::size_t size_to_fetch(std::uint64_t offset, std::size_t wanted) const {
    constexpr std::size_t max_out_of_order = 16;
    const bool is_behind = offset < run_end_;
    if (is_behind && ++steps_back_ <= max_out_of_order) return std::max(wanted, min_fetch_bytes);
    if (is_behind || offset - run_end_ > max_out_of_order * wanted) run_bytes_ = 0;
    const std::size_t size = std::clamp(std::max(wanted, run_bytes_ / 8), min_fetch_bytes, max_fetch_bytes);
    steps_back_ = 0;
    run_bytes_ += size;
    run_end_ = offset + size;
    return size;
  }

  void fetch(std::uint64_t offset, std::span<std::byte> out) const {
    if (!file_->read(offset, out)) throw SourceReplaced(url_);
  }

  std::string url_;
  std::shared_ptr<Storage> storage_;
  std::unique_ptr<Storage::File> file_;
  std::size_t size_;

  mutable std::mutex mutex_;
  /// The latest two ranges that were read ahead, since a slower thread may still be in the older one.
  mutable std::array<KeptRange, 2> kept_;
  /// How many bytes have been fetched in a row, and where they end.
  mutable std::size_t run_bytes_ = 0;
  mutable std::uint64_t run_end_ = 0;
  mutable std::size_t steps_back_ = 0;
};

}  // namespace

std::shared_ptr<const SourceBackend> remote_backend(const std::filesystem::path& url) {
  return std::make_shared<RemoteBackend>(url);
}

}  // namespace modelkeep
