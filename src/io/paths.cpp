#include "io/paths.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>
#include <string_view>

#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

namespace fs = std::filesystem;

std::optional<int> descriptor_number(const std::string& name) {
  int number = -1;
  std::from_chars(name.data(), name.data() + name.size(), number);
  return number >= 0 && name == std::to_string(number) ? std::optional(number) : std::nullopt;
}

/// These spellings are known without asking the system, so they also work where /proc is not mounted.
std::optional<int> descriptor_spelled(const fs::path& path) {
  constexpr std::array<std::string_view, 3> standard = {"/dev/stdin", "/dev/stdout", "/dev/stderr"};
  const auto* found = std::ranges::find(standard, path.native());
  if (found != standard.end()) return static_cast<int>(found - standard.begin());
  return path.parent_path() == "/dev/fd" ? descriptor_number(path.filename()) : std::nullopt;
}

}  // namespace

bool is_url(const fs::path& path) {
  const std::string_view text = path.native();
  const std::size_t end = text.find(":/");
  if (end == std::string_view::npos || end == 0) return false;
  const std::string scheme = ascii_lower(text.substr(0, end));
  // The colon is for chained schemes, as in "simplecache::s3://bucket".
  if (scheme.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789+-._:") != std::string::npos)
    return false;
  std::error_code absent;
  return text.substr(end).starts_with("://") || !fs::is_directory(text.substr(0, end + 1), absent);
}

void refuse_url(const fs::path& path, std::string_view reason) {
  if (!is_url(path)) return;
  throw IoError(
      "this is a URL, and " + std::string(reason) + " (if it is a local path after all, start it with ./)",
      std::make_error_code(std::errc::protocol_not_supported), path.string());
}

fs::path folder_of(const fs::path& path) { return path.has_parent_path() ? path.parent_path() : "."; }

bool is_same_place(const fs::path& first, const fs::path& second) {
  if (is_url(first) && is_url(second))
    return (first / "").lexically_normal() == (second / "").lexically_normal();
  std::error_code absent;
  return fs::equivalent(first, second, absent);
}

LinkTarget follow_links(fs::path path) {
  constexpr int max_links = 40;
  for (int links = 0; links < max_links; ++links) {
    if (const auto descriptor = descriptor_spelled(path)) return {path, true, descriptor};
    std::error_code failure;
    const fs::path next = fs::read_symlink(path, failure);
    if (failure) break;
    const fs::path folder = fs::canonical(folder_of(path), failure);
    if (failure) break;
    if (folder.native().starts_with("/proc/") && folder.filename() == "fd") {
      const bool ours = folder.native().starts_with((fs::canonical("/proc/self", failure) / "").native());
      return {path, true, ours && !failure ? descriptor_number(path.filename()) : std::nullopt};
    }
    path = folder / next;
  }
  return {path};
}

}  // namespace modelkeep
