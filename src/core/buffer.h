#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "modelkeep/tensor.h"

namespace modelkeep {

/// Uninitialised memory, aligned to 64 bytes. Large blocks are page-aligned and ask for huge pages,
/// which makes filling them several times faster. Throws std::bad_alloc.
[[nodiscard]] std::shared_ptr<std::byte> allocate(std::size_t bytes);

/// `allocate` for a tensor. Throws InvalidInput if its size overflows.
[[nodiscard]] std::shared_ptr<std::byte> allocate(DType dtype, const Shape& shape);

/// A Tensor is immutable, so a new one is filled here and then taken with `finish`, which copies nothing.
/// The elements start uninitialised.
template <Element T>
class TensorBuffer {
 public:
  explicit TensorBuffer(Shape shape) : TensorBuffer(allocate(dtype_of<T>, shape), shape) {}

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] std::span<T> values() const { return {data_, tensor_.size()}; }
  [[nodiscard]] T& operator[](std::size_t index) const { return data_[index]; }
  [[nodiscard]] Tensor finish() && { return std::move(tensor_); }

 private:
  TensorBuffer(const std::shared_ptr<std::byte>& memory, Shape& shape)
      : data_(reinterpret_cast<T*>(memory.get())), tensor_(dtype_of<T>, std::move(shape), data_, memory) {}

  T* data_;
  Tensor tensor_;
};

}  // namespace modelkeep
