#pragma once

#include <xxhash.h>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string>

#include "core/text.h"
#include "modelkeep/file.h"

/// Files put together from docs/formats/portable.md, without the library's writer.
namespace modelkeep::testing {

inline std::string container(const std::string& header, const std::string& data = "") {
  const std::uint64_t length = header.size();
  return std::string(reinterpret_cast<const char*>(&length), 8) + header + data;
}

inline std::string header_of(std::span<const std::byte> file) {
  std::uint64_t length = 0;
  std::memcpy(&length, file.data(), 8);
  return std::string(text_of(file.subspan(8, length)));
}

inline std::string hash_digits(const std::string& bytes) {
  std::string digits(16, '0');
  (void)std::snprintf(digits.data(), 17, "%016llx",
                      static_cast<unsigned long long>(XXH3_64bits(bytes.data(), bytes.size())));
  return digits;
}

inline std::string tensor_checksum(const std::string& data) {
  std::string hashes;
  for (std::size_t at = 0; at < data.size(); at += 1U << 20U) {
    const std::string chunk = data.substr(at, 1U << 20U);
    const std::uint64_t hash = XXH3_64bits(chunk.data(), chunk.size());
    hashes.append(reinterpret_cast<const char*>(&hash), 8);
  }
  return hash_digits(hashes);
}

/// `rest` is what follows the description in the header.
inline std::string portable(const std::string& description, const std::string& rest = "}}",
                            const std::string& data = "") {
  std::string header = R"({"__metadata__":{"modelkeep.checksum":"0000000000000000","modelkeep":")";
  for (const char letter : description)
    header += letter == '"' ? std::string("\\\"") : std::string(1, letter);
  const std::string start = container(header + '"' + rest);
  return std::string(start).replace(47, 16, hash_digits(start)) + data;
}

inline Model load_text(const std::string& file, const LoadOptions& options = {}) {
  return load(bytes_of(file), options);
}

}  // namespace modelkeep::testing
