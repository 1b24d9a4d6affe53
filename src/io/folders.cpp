#include "io/folders.h"

#include <cerrno>

#include "io/atomic_file.h"
#include "io/file_system.h"
#include "io/paths.h"
#include "io/remote.h"
#include "modelkeep/error.h"

namespace modelkeep {

EntryType entry_type(const std::filesystem::path& path) {
  if (is_url(path)) {
    try {
      (void)storage_for(path)->open(path.string());
      return EntryType::file;
    } catch (const IoError& error) {
      if (error.code() == std::errc::no_such_file_or_directory) return EntryType::absent;
      if (error.code() == std::errc::is_a_directory) return EntryType::folder;
      throw;
    }
  }
  std::error_code unknown;
  switch (std::filesystem::status(path, unknown).type()) {
    case std::filesystem::file_type::not_found: return EntryType::absent;
    case std::filesystem::file_type::regular: return EntryType::file;
    case std::filesystem::file_type::directory: return EntryType::folder;
    default: return EntryType::other;
  }
}

bool is_name_taken(const std::filesystem::path& path) {
  if (is_url(path)) return entry_type(path) != EntryType::absent;
  std::error_code unknown;
  return std::filesystem::symlink_status(path, unknown).type() != std::filesystem::file_type::not_found;
}

std::vector<std::string> names_in(const std::filesystem::path& folder) {
  if (is_url(folder)) return storage_for(folder)->list(folder.string());
  std::vector<std::string> names;
  try {
    for (const auto& entry : std::filesystem::directory_iterator(folder)) {
      std::error_code unreadable;
      if (entry.is_regular_file(unreadable) || unreadable) names.push_back(entry.path().filename());
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw IoError("cannot list", error.code(), folder.string());
  }
  return names;
}

std::error_code remove_file(const std::filesystem::path& path) {
  std::error_code failure;
  if (is_url(path)) {
    try {
      storage_for(path)->remove(path.string());
    } catch (const IoError& error) {
      failure = error.code();
    }
  } else if (file_system().remove(path) != 0) {
    failure = {errno, std::generic_category()};
  }
  return failure == std::errc::no_such_file_or_directory ? std::error_code() : failure;
}

std::filesystem::path create_durably(const std::filesystem::path& folder) {
  if (is_url(folder)) return folder;
  try {
    const std::filesystem::path absolute =
        std::filesystem::weakly_canonical(std::filesystem::absolute(folder));
    std::filesystem::path existing = absolute;
    while (!std::filesystem::exists(existing)) existing = existing.parent_path();
    std::filesystem::create_directories(absolute);
    for (std::filesystem::path made = absolute; made != existing; made = made.parent_path())
      sync_folder(made.parent_path());
    return absolute;
  } catch (const std::filesystem::filesystem_error& error) {
    throw IoError("cannot create the folder", error.code(), folder.string());
  }
}

}  // namespace modelkeep
