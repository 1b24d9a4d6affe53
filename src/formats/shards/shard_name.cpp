#include "formats/shards/shard_name.h"

#include <algorithm>

#include "io/hex.h"

namespace modelkeep::shards {
namespace {

/// Each of these two removes the end of `name`, and returns whether it was there.
bool strip_text(std::string_view& name, std::string_view end) {
  if (!name.ends_with(end)) return false;
  name.remove_suffix(end.size());
  return true;
}

bool strip_number(std::string_view& name) {
  const std::size_t before = name.size();
  name = name.substr(0, name.find_last_not_of("0123456789") + 1);
  return name.size() < before;
}

}  // namespace

bool is_simple_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." &&
         name.find_first_of("/\\:?#%*") == std::string_view::npos &&
         std::ranges::none_of(name, [](unsigned char letter) { return letter < ' '; });
}

std::optional<ShardName> parse_shard_name(std::string_view name) {
  if (!strip_text(name, shard_extension)) return std::nullopt;
  const std::size_t dot = name.rfind('.');
  const bool is_spare = dot != std::string_view::npos && from_hex64(name.substr(dot + 1));
  if (is_spare) name = name.substr(0, dot);
  if (!strip_number(name) || !strip_text(name, "-of-") || !strip_number(name) || !strip_text(name, "-"))
    return std::nullopt;
  return ShardName{std::string(name), is_spare};
}

}  // namespace modelkeep::shards
