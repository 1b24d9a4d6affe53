#include "modelkeep/tensor.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/sizes.h"
#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

Tensor copy_of(const TensorView& view) {
  if (view.dtype() == DType::text) {
    const auto texts = view.values<std::string>();
    return {std::vector<std::string>(texts.begin(), texts.end()), view.shape()};
  }
  const auto memory = allocate(view.bytes().size());
  std::ranges::copy(view.bytes(), memory.get());
  return {view.dtype(), view.shape(), memory.get(), memory};
}

}  // namespace

TensorView::TensorView() : shape_{0} {}

TensorView::TensorView(DType dtype, Shape shape, const void* data)
    : dtype_(dtype), shape_(std::move(shape)), data_(data) {
  if (rank() > max_rank) {
    throw InvalidInput(fmt::format("expected a tensor of at most {} axes, found {}", max_rank, rank()));
  }
  const auto size = checked_product(shape_);
  if (!size || !byte_size(dtype_, shape_)) {
    throw InvalidInput(fmt::format("a tensor of {} is too large, or ends inside a byte", tensor_text(*this)));
  }
  size_ = *size;
}

std::span<const std::byte> TensorView::bytes() const {
  if (dtype_ == DType::text) throw StructureMismatch(expected_found("numbers", tensor_text(*this)));
  return {static_cast<const std::byte*>(data_), size_ * dtype_bits(dtype_) / 8};
}

std::vector<double> TensorView::to_doubles() const {
  std::vector<double> numbers(size_);
  copy_as_doubles(*this, 0, numbers);
  return numbers;
}

bool TensorView::operator==(const TensorView& other) const {
  if (dtype_ != other.dtype_ || shape_ != other.shape_) return false;
  if (dtype_ == DType::text) return std::ranges::equal(values<std::string>(), other.values<std::string>());
  return text_of(bytes()) == text_of(other.bytes());
}

void TensorView::expect_size(std::size_t size) const {
  if (size != size_) {
    throw ShapeMismatch(
        fmt::format("expected {} for shape {}, found {}", counted(size_, "value"), shape_text(shape_), size));
  }
}

void TensorView::refuse_dtype(DType wanted) const {
  throw StructureMismatch(expected_found(dtype_name(wanted), tensor_text(*this)));
}

Tensor::Tensor(const TensorView& view) : Tensor(copy_of(view)) {}

Tensor::Tensor(DType dtype, Shape shape, const void* data, std::shared_ptr<const void> owner)
    : TensorView(dtype, std::move(shape), data), owner_(std::move(owner)) {}

Tensor Tensor::reshaped(Shape shape) const {
  Tensor result(dtype(), std::move(shape), data(), owner_);
  result.expect_size(size());
  return result;
}

Tensor::Tensor(const std::vector<bool>& flags) {
  TensorBuffer<bool> bytes({flags.size()});
  std::copy(flags.begin(), flags.end(), bytes.data());
  *this = std::move(bytes).finish();
}

}  // namespace modelkeep
