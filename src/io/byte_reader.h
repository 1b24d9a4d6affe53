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
/// field's offset and path. ByteWriter has the same field methods, so one template can serve both.
class ByteReader {
 public:
  static constexpr bool reading = true;

  explicit ByteReader(std::span<const std::byte> bytes) : bytes_(bytes) {}

  [[nodiscard]] std::size_t offset() const { return offset_; }
  [[nodiscard]] std::size_t remaining() const { return bytes_.size() - offset_; }
  /// The unread bytes, for a fast loop that then `take`s what it used.
  [[nodiscard]] std::span<const std::byte> rest() const { return bytes_.subspan(offset_); }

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

  std::span<const std::byte> take(std::string_view field, std::uint64_t count, std::size_t item_bytes = 1) {
    if (sought_ != nullptr) fail_if_sought(field);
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

  template <class T>
  void scalar(std::string_view field, T& value, std::endian order = std::endian::little) {
    value = read<T>(field, order);
  }
  /// One byte, 0 or 1.
  void flag(std::string_view field, bool& value);

  /// A copy of the little-endian elements that follow, once they are known to be there.
  Tensor read_tensor(std::string_view field, DType dtype, Shape shape);

  void expect_end() const;
  /// Whether a read has failed because the bytes ended, so that a longer input might have passed.
  [[nodiscard]] bool ran_out() const { return ran_out_; }
  [[noreturn]] void fail(std::string_view field, std::size_t at, std::string problem) const;

  /// Gives a byte offset to an error that validation raised after the reading: read the same bytes again
  /// with this set, and the error is thrown on reaching its field or a part of it.
  void fail_on_reaching(const Error& error) { sought_ = &error; }

 private:
  [[noreturn]] void fail_cut_off(std::string_view field, std::uint64_t count, std::size_t item_bytes) const;
  void fail_if_sought(std::string_view field) const;

  std::span<const std::byte> bytes_;
  std::size_t offset_ = 0;
  FieldPath path_;
  mutable bool ran_out_ = false;
  const Error* sought_ = nullptr;
};

}  // namespace modelkeep
