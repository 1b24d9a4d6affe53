#pragma once

#include <sys/stat.h>

#include <filesystem>
#include <string>

namespace modelkeep {

/// Gives the new file `descriptor` the owner, group, mode, access control list (ACL) and extended attributes
/// of the file at `old_path`, whose status is `old`. Throws IoError, under `name`, if the mode or the ACL
/// cannot be kept, and warns of a group or another attribute that this process may not set.
void copy_attributes(const std::filesystem::path& old_path, const struct stat& old, int descriptor,
                     const std::string& name);

}  // namespace modelkeep
