#include "io/file_attributes.h"

#include <fmt/format.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cerrno>
#include <optional>
#include <sstream>
#include <string_view>
#include <vector>

#include "core/text.h"
#include "core/work_scope.h"
#include "io/file_system.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

constexpr const char* posix_acl = "system.posix_acl_access";

/// Calls getxattr or listxattr, first for the size and then for the bytes. Empty, with errno set, on failure.
template <class Fetch>
std::optional<std::string> fetch_sized(const Fetch& fetch) {
  while (true) {
    const ssize_t size = fetch(nullptr, 0);
    if (size < 0) return std::nullopt;
    if (size == 0) return std::string();
    std::string bytes(static_cast<std::size_t>(size), '\0');
    const ssize_t found = fetch(bytes.data(), bytes.size());
    if (found >= 0) return bytes.substr(0, static_cast<std::size_t>(found));
    if (errno != ERANGE) return std::nullopt;
  }
}

/// The system keeps ACLs of every kind, POSIX and NFS, under this prefix.
bool is_acl(std::string_view attribute) { return attribute.starts_with("system."); }

/// These vouch for the old bytes, and writing to the file in place would also drop or renew them.
bool belongs_to_content(std::string_view attribute) {
  return attribute == "security.capability" || attribute == "security.ima" || attribute == "security.evm";
}

/// ACLs come last, because one may take away the right to set the others. Empty if the file has just gone.
std::optional<std::vector<std::string>> attribute_names(const std::filesystem::path& path,
                                                        const std::string& name) {
  const auto listed =
      fetch_sized([&](char* out, std::size_t size) { return ::listxattr(path.c_str(), out, size); });
  if (!listed && (errno == ENOENT || is_unsupported(errno))) return std::nullopt;
  if (!listed) throw_errno("cannot read the file's attributes", name);
  std::vector<std::string> names;
  std::istringstream list(*listed);
  for (std::string attribute; std::getline(list, attribute, '\0');) {
    if (!belongs_to_content(attribute)) names.push_back(attribute);
  }
  std::ranges::stable_sort(names, {}, is_acl);
  return names;
}

void copy_attribute(const std::filesystem::path& from, const char* attribute, int descriptor,
                    const std::string& name) {
  const auto value = fetch_sized(
      [&](char* out, std::size_t size) { return ::getxattr(from.c_str(), attribute, out, size); });
  if (value ? file_system().set_attribute(descriptor, attribute, bytes_of(*value)) == 0 : errno == ENODATA)
    return;
  const std::error_code reason(errno, std::generic_category());
  // A security label may not be ours to set, and yet be the one that the new file got anyway.
  const auto given =
      fetch_sized([&](char* out, std::size_t size) { return ::fgetxattr(descriptor, attribute, out, size); });
  if (value && given == value) return;
  const std::string action = fmt::format("cannot keep the attribute {}", attribute);
  const bool forbidden = reason.value() == EACCES || is_unsupported(reason.value());
  if (is_acl(attribute) || !forbidden) throw IoError(action, reason, name);
  warn(IoError(action, reason, name).what());
}

void copy_owner(const struct stat& old, int descriptor, const std::string& name) {
  // Only root may give a file away. Anyone else keeps the group if they belong to it.
  if (file_system().set_owner(descriptor, old.st_uid, old.st_gid) == 0) return;
  if (file_system().set_owner(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0) return;
  struct stat now = {};
  const bool group_matters = (old.st_mode & S_IRWXG) >> 3U != (old.st_mode & S_IRWXO);
  if (group_matters && ::fstat(descriptor, &now) == 0 && now.st_gid != old.st_gid)
    warn(fmt::format("{}: cannot keep the file's group {}; its rights go to group {}", name, old.st_gid,
                     now.st_gid));
}

}  // namespace

void copy_attributes(const std::filesystem::path& old_path, const struct stat& old, int descriptor,
                     const std::string& name) {
  copy_owner(old, descriptor, name);
  if (const auto attributes = attribute_names(old_path, name)) {
    // A new file inherits its folder's default ACL, which may let in people whom the old file kept out.
    const bool has_inherited_acl = ::fgetxattr(descriptor, posix_acl, nullptr, 0) > 0;
    if (has_inherited_acl && ::fremovexattr(descriptor, posix_acl) != 0)
      throw_errno("cannot keep the file's permissions", name);
    for (const std::string& attribute : *attributes)
      copy_attribute(old_path, attribute.c_str(), descriptor, name);
  }
  // An ACL brings its mode with it, and on NFS setting the mode again would rewrite the ACL.
  struct stat now = {};
  const mode_t mode = old.st_mode & ALLPERMS;
  if (::fstat(descriptor, &now) == 0 && (now.st_mode & ALLPERMS) == mode) return;
  // File systems without modes, such as FAT, refuse the call.
  if (file_system().set_mode(descriptor, mode) != 0 && !is_unsupported(errno))
    throw_errno("cannot keep the file's mode", name);
}

}  // namespace modelkeep
