#include "fuzz/repair.h"

#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "core/text.h"
#include "formats/safetensors/container.h"
#include "io/checksum.h"
#include "io/hex.h"

namespace modelkeep::fuzz {
namespace {

template <class T>
void put_at(std::span<std::byte> file, std::size_t offset, T value) {
  if (offset + sizeof value <= file.size()) std::memcpy(&file[offset], &value, sizeof value);
}

std::size_t u32_at(std::span<const std::byte> file, std::size_t offset) {
  std::uint32_t value = 0;
  if (offset + sizeof value <= file.size()) std::memcpy(&value, &file[offset], sizeof value);
  return value;
}

/// The lengths of a zip record's name and extra fields, added.
std::size_t name_and_extra_at(std::span<const std::byte> file, std::size_t offset) {
  const std::size_t both = u32_at(file, offset);
  return (both & 0xFFFFU) + (both >> 16U);
}

/// The position after the JSON object that `text` starts with, or npos.
std::size_t end_of_object(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\') {
      ++at;
    } else if (text[at] == '"') {
      quoted = !quoted;
    } else if (!quoted && text[at] == '{') {
      ++depth;
    } else if (!quoted && text[at] == '}' && --depth == 0) {
      return at + 1;
    }
  }
  return std::string_view::npos;
}

std::uint32_t crc_of_entry(std::span<std::byte> packed, bool is_deflated) {
  auto* const bytes = reinterpret_cast<Bytef*>(packed.data());
  if (!is_deflated) return static_cast<std::uint32_t>(crc32_z(0, bytes, packed.size()));
  static std::array<Bytef, 1U << 16U> content;
  z_stream stream{};
  stream.next_in = bytes;
  stream.avail_in = static_cast<uInt>(packed.size());
  stream.next_out = content.data();
  stream.avail_out = content.size();
  inflateInit2(&stream, -MAX_WBITS);
  inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  return static_cast<std::uint32_t>(crc32_z(0, content.data(), stream.total_out));
}

}  // namespace

void repair_safetensors(std::span<std::byte> file) {
  using safetensors::prefix_bytes;
  if (file.size() < prefix_bytes) return;
  const std::string_view rest = text_of(file).substr(prefix_bytes);
  const std::size_t end = end_of_object(rest);
  if (end == std::string_view::npos) return;
  const std::size_t length = std::min(rest.find_first_not_of(' ', end), rest.size());
  put_at<std::uint64_t>(file, 0, length);
  if (!rest.starts_with(safetensors::portable_opening) ||
      file.size() < safetensors::checksum_offset + hex64_digits)
    return;
  const std::span digits = file.subspan(safetensors::checksum_offset, hex64_digits);
  std::ranges::fill(digits, std::byte{'0'});
  std::ranges::copy(bytes_of(to_hex64(checksum_of(file.first(prefix_bytes + length)))), digits.begin());
}

void repair_npy(std::span<std::byte> file) {
  constexpr std::size_t length_at = 8;
  const std::size_t last = text_of(file).find('\n', length_at + 4);
  if (last == std::string_view::npos) return;
  const std::size_t header_at = length_at + (file[6] == std::byte{1} ? 2 : 4);
  put_at(file, length_at, static_cast<std::uint16_t>(last + 1 - header_at));
}

void repair_zip(std::span<std::byte> file) {
  constexpr std::string_view listed = "PK\x01\x02";
  const std::string_view text = text_of(file);
  for (std::size_t at = text.find(listed); at != std::string_view::npos; at = text.find(listed, at + 1)) {
    const std::size_t header = u32_at(file, at + 42);
    const std::size_t start = header + 30 + name_and_extra_at(file, header + 26);
    const std::size_t size = u32_at(file, at + 20);
    if (start + size > file.size()) continue;
    const bool is_deflated = (u32_at(file, at + 10) & 0xFFFFU) == Z_DEFLATED;
    put_at(file, at + 16, crc_of_entry(file.subspan(start, size), is_deflated));
  }
}

}  // namespace modelkeep::fuzz
