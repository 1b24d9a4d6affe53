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

/// Writes the fields of a binary format to a sink. Small ones are gathered first, so end with `flush`.
class ByteWriter {
 public:
  explicit ByteWriter(ByteSink& sink) : sink_(&sink) {}

  /// Until the result is destroyed, `refuse` names fields as parts of `name`, or of `name[index]`.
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

  /// One byte, 0 or 1.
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
