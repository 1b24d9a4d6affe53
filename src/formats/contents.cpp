#include "formats/contents.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/record_walk.h"
#include "core/text.h"
#include "core/work_scope.h"

namespace modelkeep {
namespace {

std::shared_ptr<const std::vector<std::uint64_t>> numbers_below(std::size_t count) {
  const auto numbers = std::make_shared<std::vector<std::uint64_t>>(count);
  std::iota(numbers->begin(), numbers->end(), 0);
  return numbers;
}

}  // namespace

Contents::Contents(Model model, std::optional<CheckpointInfo> checkpoint)
    : outline_(std::move(model)), checkpoint_(checkpoint) {}

Contents::Contents(std::shared_ptr<const TensorReader> reader)
    : reader_(std::move(reader)),
      positions_(numbers_below(reader_->count())),
      outline_(reader_->facts().kind, reader_->fields([this](std::size_t position) {
        return Tensor(DType::u64, {}, &positions_->at(position), positions_);
      })) {
  outline_ = outline_.with_notes(reader_->notes());
}

std::optional<std::size_t> Contents::position_at(const void* address) const {
  const std::less<const void*> before;
  if (!positions_ || before(address, positions_->data()) ||
      !before(address, positions_->data() + positions_->size())) {
    return std::nullopt;
  }
  return *static_cast<const std::uint64_t*>(address);
}

TensorRef Contents::tensor(const Tensor& in_outline) const {
  if (const auto position = position_at(in_outline.data()))
    return {reader_->info(*position), nullptr, position};
  return {{in_outline.dtype(), in_outline.shape()}, &in_outline};
}

std::string Contents::describe(const Value& in_outline) const {
  return in_outline.type() == ValueType::tensor ? tensor(in_outline.tensor()).text() : value_text(in_outline);
}

Contents Contents::with(Model outline) const {
  Contents other = *this;
  other.outline_ = std::move(outline);
  return other;
}

Model Contents::load() const {
  if (!reader_) return outline_;
  const std::vector<Tensor> tensors = reader_->read_all(false);
  const Model loaded(
      outline_.kind(), replace_values(outline_.fields(), [&](const Value& value, Trail /*trail*/) {
        const auto position =
            value.type() == ValueType::tensor ? position_at(value.tensor().data()) : std::nullopt;
        return position ? std::optional<Value>(tensors[*position]) : std::nullopt;
      }));
  return loaded.with_notes(outline_.notes());
}

PieceReader::PieceReader(const Contents& contents)
    : reader_(contents.reader()), checked_(reader_ != nullptr ? reader_->count() : 0) {}

void PieceReader::start(const TensorRef& tensor) {
  tensor_ = tensor;
  size_ = tensor.size();
  offset_ = 0;
  stream_ = tensor.position ? reader_->stream(*tensor.position) : nullptr;
}

TensorView PieceReader::next() {
  check_cancelled();
  const std::size_t count = std::min(piece_size, size_ - offset_);
  const std::size_t bits = dtype_bits(tensor_.dtype);
  const std::size_t first = std::exchange(offset_, offset_ + count);
  if (!tensor_.position) return {tensor_.dtype, {count}, tensor_.loaded->bytes().data() + (first / 8 * bits)};

  const std::size_t bytes = count * bits / 8;
  if (!buffer_ || bytes > buffer_bytes_) {
    buffer_.reset();
    buffer_ = allocate(bytes);
    buffer_bytes_ = bytes;
  }
  stream_->read({buffer_.get(), bytes});
  if (done()) checked_[*tensor_.position] = true;
  return {tensor_.dtype, {count}, buffer_.get()};
}

void PieceReader::check_the_rest() {
  const bool has_checksum = reader_ != nullptr && reader_->facts().has_checksum;
  for (std::size_t position = 0; position < checked_.size(); ++position) {
    if (checked_[position]) continue;
    const TensorRef tensor{reader_->info(position), nullptr, position};
    if (!has_checksum && tensor.dtype != DType::boolean) continue;
    start(tensor);
    do {
      (void)next();
    } while (!done());
  }
}

}  // namespace modelkeep
