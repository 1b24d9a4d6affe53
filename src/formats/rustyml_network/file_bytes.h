#pragma once

#include <string_view>
#include <vector>

#include "formats/rustyml_network/layer.h"
#include "formats/weight_reader.h"
#include "io/byte_writer.h"

/// The bytes of formats 1, 3 and 4; see docs/formats/rustyml-network.md.
namespace modelkeep::rustyml_network {

/// 0x524D4C4D as a varint.
inline constexpr std::string_view magic = "\xCD\x98\xB5\x92\x05";

/// Stands for the files of 0.13, which have neither the magic nor a format number.
inline constexpr int headerless_format = 0;

/// Reads the magic and returns the format's number. Throws UnsupportedFormat if either is wrong.
[[nodiscard]] int read_header(ByteReader& in);
/// Reads the rest of the file. `nesting` is `Limits::nesting`.
[[nodiscard]] std::vector<Layer> read_layers(WeightReader& in, int format, std::size_t nesting);

/// `layers` must have been through `fit_to_release` for a release that writes `format`.
void write_file(ByteWriter& out, int format, const std::vector<Layer>& layers);

/// Whether the bytes open as a file of 0.13 does: with a layer count, a type name and an output shape.
[[nodiscard]] bool is_headerless_network(std::span<const std::byte> head);

}  // namespace modelkeep::rustyml_network
