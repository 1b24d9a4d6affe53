#pragma once

// The weight files of GRX, the Ruby library grx-tensor: a count, and then each tensor's shape and doubles.
// They hold no names and no layers. docs/formats/grx.md has the layout.

#include <bit>
#include <cstddef>
#include <memory>
#include <string_view>
#include <vector>

#include "formats/contents.h"
#include "io/byte_sink.h"
#include "io/source.h"
#include "modelkeep/file.h"

namespace modelkeep::grx {

inline constexpr std::string_view magic("GRX1\0\0\0\0", 8);
inline constexpr std::string_view only_version = "1";
inline constexpr std::endian header_order = std::endian::big;
inline constexpr std::size_t max_tensors = 1'000'000;

[[nodiscard]] std::unique_ptr<TensorReader> open(const Source& source, const LoadOptions& options);
void encode(const Contents& contents, const SaveOptions& options, ByteSink& sink);

}  // namespace modelkeep::grx
