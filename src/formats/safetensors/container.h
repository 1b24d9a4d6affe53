#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "modelkeep/tensor.h"

/// A safetensors file is 8 bytes that give the length of a JSON header, that header, and the bytes of the
/// arrays that it lists. This code calls that much the container. A plain file has no more than that. A
/// portable file, modelkeep's own format, adds two entries to the header's metadata: a checksum of the
/// header, and the description, which is JSON that gives the model's kind, its fields and a checksum for each
/// array.
///
/// Reading goes through header.h, description.h and data.h, which reader.h joins. Writing goes through
/// flat_fields.h, header_output.h and writer.h. docs/formats/portable.md specifies the bytes.
namespace modelkeep::safetensors {

inline constexpr std::string_view format_name = "safetensors";
inline constexpr std::size_t prefix_bytes = 8;
inline constexpr std::string_view metadata_key = "__metadata__";
inline constexpr std::string_view checksum_key = "modelkeep.checksum";
inline constexpr std::string_view description_key = "modelkeep";
/// The metadata entry by which Hugging Face's loaders tell whose arrays a file holds, and its value for
/// PyTorch.
inline constexpr std::string_view format_key = "format";
inline constexpr std::string_view pytorch_format = "pt";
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
