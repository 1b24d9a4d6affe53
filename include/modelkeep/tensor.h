#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "modelkeep/export.h"

namespace modelkeep {

/// The type of a tensor's elements: text, or any type of the safetensors format. Those from `f16` on have no
/// C++ type to be read as; use `bytes`, or `to_doubles` where it applies.
enum class DType : std::uint8_t {
  boolean,
  u8,
  u16,
  u32,
  u64,
  i8,
  i16,
  i32,
  i64,
  f32,
  f64,
  text,
  f16,
  bf16,
  c64,
  f8_e4m3,
  f8_e5m2,
  f8_e8m0,
  f8_e4m3fnuz,
  f8_e5m2fnuz,
  f6_e2m3,
  f6_e3m2,
  f4,
};

/// The name of the enumerator, such as "f32". `DType::boolean` is called "bool".
[[nodiscard]] MODELKEEP_API std::string_view dtype_name(DType dtype);

/// The length of each axis, outermost first. An empty shape is that of a single value.
using Shape = std::vector<std::size_t>;

/// The C++ types that a tensor's elements can be read as.
template <class T>
concept Element = (std::integral<T> && sizeof(T) <= 8) || std::same_as<T, float> || std::same_as<T, double> ||
                  std::same_as<T, std::string>;

/// The DType of the C++ type T.
template <Element T>
inline constexpr DType dtype_of = [] {
  if (std::same_as<T, bool>) return DType::boolean;
  if (std::same_as<T, float>) return DType::f32;
  if (std::same_as<T, double>) return DType::f64;
  if (std::same_as<T, std::string>) return DType::text;
  // DType lists the integers of each signedness in order of size, doubling from one byte.
  const DType narrowest = std::is_signed_v<T> ? DType::i8 : DType::u8;
  return static_cast<DType>(static_cast<int>(narrowest) + std::countr_zero(sizeof(T)));
}();

/// A read-only view of an array with any number of axes, in row-major order. It does not own the data, which
/// must outlive it. Use it to pass your own memory to a model without a copy:
///
///   std::vector<double> values = {1, 2, 3, 4, 5, 6};
///   Tensor answers = model.predict(TensorView(values, {2, 3}));  // two rows of three values
class MODELKEEP_API TensorView {
 public:
  /// An empty view, of dtype f64 and shape [0].
  TensorView();
  /// `data` must be aligned for `dtype`; for text it points to an array of std::string. Throws InvalidInput
  /// if the shape has more than 64 axes or its size overflows.
  TensorView(DType dtype, Shape shape, const void* data);
  template <Element T>
  TensorView(const T* data, Shape shape) : TensorView(dtype_of<T>, std::move(shape), data) {}
  /// Throws ShapeMismatch unless `shape` covers exactly `values`.
  template <Element T>
  TensorView(const std::vector<T>& values, Shape shape) : TensorView(values.data(), std::move(shape)) {
    expect_size(values.size());
  }
  /// Views `values` as a tensor with one axis.
  template <Element T>
  TensorView(const std::vector<T>& values) : TensorView(values.data(), {values.size()}) {}

  [[nodiscard]] DType dtype() const noexcept { return dtype_; }
  [[nodiscard]] const Shape& shape() const noexcept { return shape_; }
  /// The number of axes.
  [[nodiscard]] std::size_t rank() const noexcept { return shape_.size(); }
  /// The number of elements.
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] const void* data() const noexcept { return data_; }

  /// All the elements, in row-major order. Throws StructureMismatch unless T is the tensor's dtype.
  template <Element T>
  [[nodiscard]] std::span<const T> values() const {
    if (dtype_ != dtype_of<T>) refuse_dtype(dtype_of<T>);
    return {static_cast<const T*>(data_), size_};
  }
  /// The stored bytes. Throws StructureMismatch for text.
  [[nodiscard]] std::span<const std::byte> bytes() const;
  /// Copies the elements and converts them to double. Throws StructureMismatch for text, complex numbers and
  /// the 6-bit dtypes.
  [[nodiscard]] std::vector<double> to_doubles() const;

  /// Tensors are equal if they have the same dtype, shape and bits, so a NaN equals itself.
  [[nodiscard]] bool operator==(const TensorView& other) const;

 protected:
  void expect_size(std::size_t size) const;

 private:
  [[noreturn]] void refuse_dtype(DType wanted) const;

  DType dtype_ = DType::f64;
  Shape shape_;
  std::size_t size_ = 0;
  const void* data_ = nullptr;
};

/// A TensorView that keeps its data alive. The data never changes and copies share it, so a Tensor is cheap
/// to copy and safe to use from several threads.
class MODELKEEP_API Tensor : public TensorView {
 public:
  Tensor() = default;
  /// Copies the viewed data.
  explicit Tensor(const TensorView& view);
  /// Uses `data` without a copy. `owner` must keep it alive, and it must not change while a Tensor shares it.
  Tensor(DType dtype, Shape shape, const void* data, std::shared_ptr<const void> owner);
  /// Takes over `values`. Throws ShapeMismatch unless `shape` covers exactly them.
  template <Element T>
    requires(!std::same_as<T, bool>)
  Tensor(std::vector<T> values, Shape shape) : Tensor(Tensor(std::move(values)).reshaped(std::move(shape))) {}
  template <Element T>
    requires(!std::same_as<T, bool>)
  explicit Tensor(std::vector<T> values) : Tensor(adopt(std::move(values))) {}
  /// Copies `flags`, since a vector packs them into bits and a tensor has a byte for each.
  explicit Tensor(const std::vector<bool>& flags);
  Tensor(const std::vector<bool>& flags, Shape shape) : Tensor(Tensor(flags).reshaped(std::move(shape))) {}

  /// As in TensorView. The span lives only as long as a Tensor that shares the data, so keep a result in a
  /// variable before looping over its values.
  template <Element T>
  [[nodiscard]] std::span<const T> values() const MODELKEEP_LIFETIME_BOUND {
    return TensorView::values<T>();
  }
  [[nodiscard]] std::span<const std::byte> bytes() const MODELKEEP_LIFETIME_BOUND {  // NOLINT(*-shadowing-*)
    return TensorView::bytes();
  }

  /// The same data under another shape. Throws ShapeMismatch if the sizes differ.
  [[nodiscard]] Tensor reshaped(Shape shape) const;
  /// Whether no other Tensor or Model shares this one's data, and it is not merely borrowed.
  [[nodiscard]] bool is_sole_owner() const noexcept { return owner_.use_count() == 1; }

 private:
  template <Element T>
  static Tensor adopt(std::vector<T>&& values) {
    const auto owner = std::make_shared<const std::vector<T>>(std::move(values));
    return {dtype_of<T>, {owner->size()}, owner->data(), owner};
  }

  std::shared_ptr<const void> owner_;
};

}  // namespace modelkeep
