// The wires of ndarray's arrays and of `Vec<usize>`.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/text.h"
#include "formats/rustyml/postcard.h"
#include "formats/rustyml/wire.h"

namespace modelkeep::rustyml {
namespace {

constexpr std::int64_t max_i64 = std::numeric_limits<std::int64_t>::max();

std::string_view extent_noun(char letter) {
  switch (letter) {
    case 'p': return "feature";
    case 'n': return "row";
    case 'K': return "group";
    case 'd': return "component";
    case 't': return "tree";
    default: return "item";
  }
}

void check_axes(const Tensor& tensor, std::string_view axes, Extents& extents) {
  if (tensor.rank() != axes.size()) {
    throw InvalidInput(expected_found(fmt::format("an array of rank {}", axes.size()), tensor_text(tensor)));
  }
  for (std::size_t axis = 0; axis < axes.size(); ++axis)
    bind_extent(extents, axes[axis], tensor.shape()[axis]);
}

/// Reads an array's header, and fails unless its elements can follow.
Shape read_shape(Attempt& attempt, std::string_view name, std::size_t rank, std::size_t element_bytes) {
  Shape shape = postcard::read_array_shape(attempt.in, name, rank);
  const std::size_t size = checked_product(shape).value_or(0);
  if (size > attempt.in.remaining() / element_bytes) attempt.cut_array = attempt.in.offset();
  attempt.in.expect_room(name, size, element_bytes);
  return shape;
}

class Doubles final : public Wire {
 public:
  explicit Doubles(std::string_view axes) : axes_(axes) {}

  Value read(Attempt& attempt, std::string_view name) const override {
    ByteReader& in = attempt.in;
    Shape shape = read_shape(attempt, name, axes_.size(), sizeof(double));
    const std::size_t bytes = checked_product(shape).value_or(0) * sizeof(double);
    const bool aligned = reinterpret_cast<std::uintptr_t>(in.rest().data()) % alignof(double) == 0;
    if (attempt.owner && aligned && 2 * bytes >= in.offset() + in.remaining()) {
      return Tensor(DType::f64, std::move(shape), in.take(name, bytes).data(), attempt.owner);
    }
    return in.read_tensor(name, DType::f64, std::move(shape));
  }

  void check(const Value& value, Extents& extents) const override {
    (void)value.tensor().values<double>();
    check_axes(value.tensor(), axes_, extents);
  }

  void write(ByteWriter& out, std::string_view name, const Value& value) const override {
    postcard::write_array(out, name, value.tensor(), DType::f64, axes_.size());
  }

 private:
  std::string_view axes_;
};

/// Nearly all of these numbers fit in one byte, so runs of such bytes are decoded in a tight loop and only
/// longer varints go through `read_varint`.
template <class T>
Tensor read_varints(ByteReader& in, std::string_view name, std::size_t size, std::uint64_t largest,
                    bool zigzagged) {
  const auto decoded = [zigzagged](std::uint64_t code) {
    return zigzagged ? static_cast<T>(postcard::unzigzag(code)) : static_cast<T>(code);
  };
  TensorBuffer<T> values({size});
  for (std::size_t done = 0; done < size;) {
    const auto rest = in.rest().first(std::min(size - done, in.remaining()));
    std::size_t run = 0;
    for (; run < rest.size() && rest[run] < std::byte{0x80}; ++run) {
      values[done + run] = decoded(std::to_integer<std::uint64_t>(rest[run]));
    }
    in.take(name, run);
    done += run;
    if (done < size) values[done++] = decoded(postcard::read_varint(in, name, largest));
  }
  return std::move(values).finish();
}

class IntegerArray final : public Wire {
 public:
  IntegerArray(Integers type, char axis) : type_(type), axis_(axis) {}

  Value read(Attempt& attempt, std::string_view name) const override {
    const std::size_t size = read_shape(attempt, name, 1, 1)[0];
    if (type_ == Integers::i32)
      return read_varints<std::int32_t>(attempt.in, name, size, postcard::max_u32, true);
    const bool is_signed = type_ == Integers::isize;
    return read_varints<std::int64_t>(attempt.in, name, size, is_signed ? postcard::max_u64 : max_i64,
                                      is_signed);
  }

  [[nodiscard]] Value from_json(const Value& value) const override {
    const Tensor numbers = whole_numbers(value.tensor());
    if (type_ != Integers::i32) return numbers;
    Extents unbound;
    check(numbers, unbound);
    std::vector<std::int32_t> narrow;
    for (const std::int64_t item : numbers.values<std::int64_t>())
      narrow.push_back(static_cast<std::int32_t>(item));
    return Tensor(std::move(narrow));
  }

  void check(const Value& value, Extents& extents) const override {
    check_axes(value.tensor(), {&axis_, 1}, extents);
    const Tensor numbers = whole_numbers(value.tensor());
    if (type_ == Integers::isize) return;
    const bool narrow = type_ == Integers::i32;
    for (const std::int64_t found : numbers.values<std::int64_t>()) {
      if (narrow ? std::in_range<std::int32_t>(found) : found >= 0) continue;
      throw InvalidInput(
          fmt::format("expected {}, found {}", narrow ? "32-bit integers" : "integers of 0 or more", found));
    }
  }

  void write(ByteWriter& out, std::string_view /*name*/, const Value& value) const override {
    const Tensor numbers = whole_numbers(value.tensor());
    postcard::write_array_shape(out, numbers.shape(), 1);
    for (const std::int64_t item : numbers.values<std::int64_t>()) {
      postcard::write_varint(
          out, type_ == Integers::usize ? static_cast<std::uint64_t>(item) : postcard::zigzag(item));
    }
  }

 private:
  Integers type_;
  char axis_;
};

class CountList final : public Wire {
 public:
  Value read(Attempt& attempt, std::string_view name) const override {
    return read_varints<std::uint64_t>(attempt.in, name, postcard::read_count(attempt.in, name),
                                       postcard::max_u64, false);
  }
  [[nodiscard]] Value from_json(const Value& value) const override {
    std::vector<std::uint64_t> items;
    for (const Value& item : value.list()) items.push_back(item.unsigned_integer());
    return Tensor(std::move(items));
  }
  void check(const Value& value, Extents& /*extents*/) const override { (void)counts(value); }
  void write(ByteWriter& out, std::string_view /*name*/, const Value& value) const override {
    const std::vector<std::uint64_t> items = counts(value);
    postcard::write_varint(out, items.size());
    for (const std::uint64_t item : items) postcard::write_varint(out, item);
  }

 private:
  static std::vector<std::uint64_t> counts(const Value& value) {
    if (value.tensor().dtype() == DType::u64) {
      const auto stored = value.tensor().values<std::uint64_t>();
      return {stored.begin(), stored.end()};
    }
    const Tensor numbers = whole_numbers(value.tensor());
    std::vector<std::uint64_t> items;
    for (const std::int64_t item : numbers.values<std::int64_t>())
      items.push_back(Value(item).unsigned_integer());
    return items;
  }
};

}  // namespace

WirePtr doubles(std::string_view axes) { return std::make_shared<Doubles>(axes); }
WirePtr integers(Integers type, char axis) { return std::make_shared<IntegerArray>(type, axis); }
WirePtr count_list() { return std::make_shared<CountList>(); }

void bind_extent(Extents& extents, char letter, std::uint64_t size) {
  const std::uint64_t bound = extents.try_emplace(letter, size).first->second;
  if (bound != size) {
    throw InvalidInput(fmt::format("expected {}, as the earlier fields have, found {}",
                                   counted(bound, extent_noun(letter)), size));
  }
}

Tensor whole_numbers(const Tensor& tensor) {
  if (tensor.dtype() == DType::i64) return tensor;
  if (!is_real(tensor.dtype())) throw StructureMismatch(expected_found("whole numbers", tensor_text(tensor)));
  constexpr double largest_exact = 0x1p53;
  std::vector<std::int64_t> numbers;
  numbers.reserve(tensor.size());
  for (const double item : tensor.to_doubles()) {
    if (item != std::trunc(item) || std::abs(item) >= largest_exact) {
      throw StructureMismatch(
          expected_found("whole numbers below 2^53", element_text(tensor, numbers.size())));
    }
    numbers.push_back(static_cast<std::int64_t>(item));
  }
  return {std::move(numbers), tensor.shape()};
}

}  // namespace modelkeep::rustyml
