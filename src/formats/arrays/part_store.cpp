#include "formats/arrays/part_store.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "core/error_place.h"
#include "core/sizes.h"
#include "core/work_scope.h"
#include "formats/arrays/allowance.h"
#include "formats/arrays/gatherer.h"

namespace modelkeep::arrays {

/// Reads a view in one of two ways. Most tensors are the only view of their part and lie in it in row-major
/// order: these are read straight to where they go, and summed on the way. For any other, the part is checked
/// first and the elements are then picked out of it.
class PartStore::ViewStream : public TensorStream {
 public:
  ViewStream(const PartStore& store, std::size_t index, const View& view, const std::string& name)
      : store_(store),
        index_(index),
        view_(view),
        name_(name),
        unread_bytes_(*checked_product(view.shape) * view.type.bytes) {}

  void read(std::span<std::byte> out) override {
    try {
      if (!in_order_ && !gatherer_ && !start_) begin(out.empty());
      fill(out);
    } catch (Error& error) {
      if (error.category() == ErrorCategory::corrupt_file) nest_field(error, name_);
      name_file(error, store_.source_.name());
      throw;
    }
    normalise(view_, out);
  }

 private:
  void begin(bool empty) {
    const FilePart& part = store_.part(index_);
    const bool contiguous = empty || is_contiguous(view_);
    if (contiguous && store_.states_[index_].users == 1) {
      in_order_.emplace(store_.source_, part);
      // A view with no elements may have any offset.
      in_order_->skip(empty ? 0 : view_.offset);
    } else if (part.deflated_size) {
      gatherer_.emplace(view_,
                        [content = store_.inflated(index_)](std::uint64_t offset, std::size_t /*size*/) {
                          return content.get() + offset;
                        });
    } else {
      store_.check(index_);
      start_ = part.locate();
      if (!contiguous)
        gatherer_.emplace(view_,
                          [this](std::uint64_t offset, std::size_t size) { return fetch(offset, size); });
    }
  }

  void fill(std::span<std::byte> out) {
    if (in_order_) {
      in_order_->read(out);
      if (out.size() == unread_bytes_) in_order_->finish();
    } else if (gatherer_) {
      gatherer_->read(out);
    } else if (!out.empty()) {
      store_.source_.read_at(*start_ + view_.offset + done_bytes_, out);
    }
    unread_bytes_ -= out.size();
    done_bytes_ += out.size();
  }

  const std::byte* fetch(std::uint64_t offset, std::size_t size) {
    fetched_.resize(std::max(fetched_.size(), size));
    store_.source_.read_at(*start_ + offset, {fetched_.data(), size});
    return fetched_.data();
  }

  const PartStore& store_;
  std::size_t index_;
  const View& view_;
  const std::string& name_;
  std::size_t unread_bytes_;
  std::size_t done_bytes_ = 0;
  std::optional<PartStream> in_order_;
  std::optional<Gatherer> gatherer_;
  /// Where the part starts in the file, once it has been checked.
  std::optional<std::uint64_t> start_;
  Bytes fetched_;
};

PartStore::PartStore(const Source& source, std::vector<FilePart> parts)
    : source_(source), parts_(std::move(parts)), states_(parts_.size()) {}

std::unique_ptr<TensorStream> PartStore::stream(std::size_t index, const View& view,
                                                const std::string& name) const {
  return std::make_unique<ViewStream>(*this, index, view, name);
}

void PartStore::check(std::size_t index) const {
  if (states_[index].checked) return;
  PartStream(source_, parts_[index]).finish();
  states_[index].checked = true;
}

/// Compressed data can only be read from its start. So it is held whole, and kept if another view will want
/// it.
std::shared_ptr<const std::byte> PartStore::inflated(std::size_t index) const {
  const State& state = states_[index];
  if (state.users == 1) return read_part(source_, parts_[index]);
  const std::scoped_lock lock(inflating_);
  if (!state.inflated) state.inflated = read_part(source_, parts_[index]);
  return state.inflated;
}

void PartStore::check_all() const {
  std::uint64_t total = 0;
  for (const FilePart& part : parts_) total += part.size;
  std::uint64_t done = 0;
  for (const FilePart& part : parts_) {
    PartStream stream(source_, part);
    while (stream.remaining() > 0) {
      const std::uint64_t step = std::min(stream.remaining(), 64 * mebibyte);
      stream.skip(step);
      report_progress(done += step, total);
    }
    stream.finish();
  }
}

}  // namespace modelkeep::arrays
