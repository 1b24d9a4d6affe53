#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "modelkeep/tensor.h"

/// The safetensors container, and the portable file that is built on it (see docs/formats/portable.md).
namespace modelkeep::safetensors {

inline constexpr std::string_view format_name = "safetensors";
inline constexpr std::size_t prefix_bytes = 8;
inline constexpr std::string_view metadata_key = "__metadata__";
inline constexpr std::string_view checksum_key = "modelkeep.checksum";
inline constexpr std::string_view description_key = "modelkeep";
/// How the header of a portable file starts; the digits of its checksum come next.
inline constexpr std::string_view portable_opening = R"({"__metadata__":{"modelkeep.checksum":")";
/// What follows those digits.
inline constexpr std::string_view description_opening = R"(","modelkeep":)";
inline constexpr std::size_t checksum_offset = prefix_bytes + portable_opening.size();

/// One array of the container.
struct Entry {
  std::string name = {};
  DType dtype = DType::u8;
  Shape shape = {};
  /// Counted from the start of the data.
  std::size_t offset = 0;
  std::size_t size = 0;
  std::optional<std::uint64_t> checksum = {};
};

using Metadata = std::vector<std::pair<std::string, std::string>>;

/// The container's name for a dtype other than text.
[[nodiscard]] std::string_view dtype_code(DType dtype);
[[nodiscard]] std::optional<DType> dtype_of_code(std::string_view code);
/// What the address of an element must be a multiple of.
[[nodiscard]] std::size_t alignment_of(DType dtype);

}  // namespace modelkeep::safetensors
