#pragma once

#include <string_view>
#include <vector>

#include "io/file_part.h"
#include "io/source.h"

namespace modelkeep {

[[nodiscard]] bool starts_like_zip(const Source& source);

/// The name of an archive's first entry, going by the file's first bytes alone. Empty if they hold none.
[[nodiscard]] std::string_view first_zip_name(const Source& source);

/// The entries of a zip or zip64 archive, in the order of its directory and without the folders. Only the
/// directory is read. The source must outlive the entries.
///
/// Throws CorruptFile if the directory is missing or damaged, and UnsupportedFormat for an entry that is
/// encrypted or compressed with anything but deflate. It does not limit how far the entries expand.
[[nodiscard]] std::vector<FilePart> zip_entries(const Source& source);

}  // namespace modelkeep
