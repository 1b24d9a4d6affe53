#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/field_path.h"
#include "io/byte_sink.h"

namespace modelkeep {

/// Writes fields to a sink, gathering the small ones. The twin of ByteReader. End with `flush`.
class ByteWriter {
 public:
  static constexpr bool reading = false;

  explicit ByteWriter(ByteSink& sink) : sink_(&sink) {}

  FieldPath::Scope enter(std::string_view name, std::size_t index = any_extent) {
    return path_.enter(name, index);
  }

  void put(std::span<const std::byte> bytes);

  template <class T>
    requires(std::is_arithmetic_v<T> && !std::is_same_v<T, bool>)
  void write(T value, std::endian order = std::endian::little) {
    auto raw = std::bit_cast<std::array<std::byte, sizeof(T)>>(value);
    if (order == std::endian::big) std::reverse(raw.begin(), raw.end());
    put(raw);
  }

  template <class T>
  void scalar(std::string_view /*field*/, T value, std::endian order = std::endian::little) {
    write(value, order);
  }
  void flag(std::string_view /*field*/, bool value) { write(static_cast<unsigned char>(value)); }

  /// Throws UnsupportedFormat: the format cannot hold this field.
  [[noreturn]] void refuse(std::string_view field, std::string problem) const;

  void flush();

 private:
  ByteSink* sink_;
  std::vector<std::byte> pending_;
  FieldPath path_;
};

}  // namespace modelkeep
