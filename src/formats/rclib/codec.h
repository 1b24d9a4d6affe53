#pragma once

#include <cstdint>

#include "io/byte_reader.h"
#include "io/byte_sink.h"
#include "modelkeep/record.h"

namespace modelkeep::rclib {

/// The fields of a whole file, `origin` included. They are laid out rightly but not yet validated.
[[nodiscard]] Record read_file(ByteReader& in);

/// The first version that holds a validated network with every field that rclib stores.
[[nodiscard]] std::uint32_t lowest_version(const Record& network);

/// Throws UnsupportedFormat, naming the field, if `version` is lower than that.
void write_file(const Record& network, std::uint32_t version, ByteSink& sink);

}  // namespace modelkeep::rclib
