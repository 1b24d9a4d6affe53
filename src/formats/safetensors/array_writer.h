#pragma once

#include <string>
#include <vector>

#include "core/function_ref.h"
#include "formats/contents.h"
#include "formats/safetensors/flat_fields.h"
#include "io/byte_sink.h"

namespace modelkeep::safetensors {

/// Takes the contents' outline apart. Every entry has its true dtype, shape and size, but the `data` of an
/// unread array is that of its stand-in, so leave reading it to `write_arrays`.
[[nodiscard]] FlatFields flatten(const Contents& contents);

/// Writes a container: a header and then `arrays`, which are some or all of those that `flatten` gave. It
/// sets their offsets and checksums, and holds only a few megabytes of them at a time.
///
/// `make_header` gives all the bytes before the data. It may also be called before the checksums are known,
/// when they are 0, and must give as many bytes then. Throws InvalidInput if an array changes meanwhile, and
/// CorruptFile if an unread one is damaged.
void write_arrays(const Contents& contents, std::vector<Array>& arrays,
                  FunctionRef<std::string()> make_header, ByteSink& sink);

}  // namespace modelkeep::safetensors
