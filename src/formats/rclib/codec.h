#pragma once

#include <cstdint>
#include <vector>

#include "io/byte_reader.h"
#include "io/byte_sink.h"
#include "modelkeep/record.h"

// Reads and writes the bytes of an rclib file, by following the list of fields in file_fields.h.
namespace modelkeep::rclib {

struct ParsedFile {
  /// The fields of an "esn" model, `origin` included. They have not been validated.
  Record fields;
  /// The path and the offset of each field, in the order of the file, for errors that validation finds later.
  std::vector<ErrorPlace> places;
};

[[nodiscard]] ParsedFile read_file(ByteReader& in);

/// The oldest format version that can hold a validated network.
[[nodiscard]] std::uint32_t lowest_version(const Record& network);

/// Throws UnsupportedFormat, naming the field, if `version` cannot hold the network.
void write_file(const Record& network, std::uint32_t version, ByteSink& sink);

}  // namespace modelkeep::rclib
