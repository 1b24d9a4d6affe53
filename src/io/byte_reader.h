#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "core/field_path.h"
#include "modelkeep/error.h"
#include "modelkeep/tensor.h"

namespace modelkeep {

/// Reads fields from borrowed bytes and never past their end. Every failure is a CorruptFile with the
/// field's offset and path. Each method takes the name of the field that it reads, only for that error.
class ByteReader {
 public:
  explicit ByteReader(std::span<const std::byte> bytes) : bytes_(bytes) {}

  [[nodiscard]] std::size_t offset() const { return offset_; }
  [[nodiscard]] std::size_t remaining() const { return bytes_.size() - offset_; }
  /// The unread bytes, for a fast loop that then `take`s what it used.
  [[nodiscard]] std::span<const std::byte> rest() const { return bytes_.subspan(offset_); }

  /// Until the result is destroyed, fields are named as parts of `name`, or of `name[index]`.
  FieldPath::Scope enter(std::string_view name, std::size_t index = any_extent) {
    return path_.enter(name, index);
  }
  [[nodiscard]] ErrorPlace place(std::string_view field, std::size_t at) const {
    return {.offset = at, .field = path_.of(field)};
  }

  /// Fails unless `count` items of at least `item_bytes` each can still follow. Call it before allocating.
  void expect_room(std::string_view field, std::uint64_t count, std::size_t item_bytes = 1) const {
    const auto needed = checked_product(count, item_bytes);
    if (!needed || *needed > remaining()) fail_cut_off(field, count, item_bytes);
  }

  /// The bytes of the next `count` items, which are not copied.
  std::span<const std::byte> take(std::string_view field, std::uint64_t count, std::size_t item_bytes = 1) {
    expect_room(field, count, item_bytes);
    const auto taken = bytes_.subspan(offset_, count * item_bytes);
    offset_ += taken.size();
    return taken;
  }

  template <class T>
    requires(std::is_arithmetic_v<T> && !std::is_same_v<T, bool>)
  T read(std::string_view field, std::endian order = std::endian::little) {
    std::array<std::byte, sizeof(T)> raw{};
    std::memcpy(raw.data(), take(field, 1, sizeof(T)).data(), sizeof(T));
    if (order == std::endian::big) std::reverse(raw.begin(), raw.end());
    return std::bit_cast<T>(raw);
  }

  /// One byte, 0 or 1.
  void flag(std::string_view field, bool& value);

  /// A copy of the little-endian elements that follow, once they are known to be there.
  Tensor read_tensor(std::string_view field, DType dtype, Shape shape);

  /// Fails if any bytes are left.
  void expect_end() const;
  /// Whether a read has failed because the bytes ended, so that a longer input might have passed.
  [[nodiscard]] bool ran_out() const { return ran_out_; }
  [[noreturn]] void fail(std::string_view field, std::size_t at, std::string problem) const;

 private:
  [[noreturn]] void fail_cut_off(std::string_view field, std::uint64_t count, std::size_t item_bytes) const;

  std::span<const std::byte> bytes_;
  std::size_t offset_ = 0;
  FieldPath path_;
  mutable bool ran_out_ = false;
};

}  // namespace modelkeep
