#include "formats/safetensors/compact_header.h"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "core/sizes.h"
#include "core/text.h"
#include "formats/safetensors/container.h"

namespace modelkeep::safetensors {
namespace {

/// Each method takes something from the front of the text, and returns whether it was there.
class EntryScanner {
 public:
  explicit EntryScanner(std::string_view text) : rest_(text) {}

  bool entry(StatedEntry& entry) {
    return skip("\"") && text(entry.name) && entry.name != metadata_key && skip(R"(":{"dtype":")") &&
           text(entry.code) && skip(R"(","shape":[)") && shape(entry.shape) && skip(R"(,"data_offsets":[)") &&
           count(entry.begin) && skip(",") && count(entry.end) && skip("]}") && entry.begin <= entry.end;
  }

  bool skip(std::string_view expected) {
    if (!rest_.starts_with(expected)) return false;
    rest_.remove_prefix(expected.size());
    return true;
  }

  [[nodiscard]] bool has_only_padding_left() const {
    return rest_.find_first_not_of(' ') == std::string_view::npos;
  }

 private:
  /// Stops at a quote, and also at what JSON would have to escape.
  bool text(std::string_view& found) {
    const auto stops = [](unsigned char letter) { return letter == '"' || letter == '\\' || letter < ' '; };
    found = {rest_.begin(), std::ranges::find_if(rest_, stops)};
    rest_.remove_prefix(found.size());
    return !rest_.empty();
  }

  /// JSON allows no leading zero.
  bool count(std::size_t& found) {
    const auto [stop, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), found);
    const auto length = static_cast<std::size_t>(stop - rest_.data());
    if (error != std::errc() || (length > 1 && rest_.front() == '0')) return false;
    rest_.remove_prefix(length);
    return true;
  }

  bool shape(Shape& found) {
    found.clear();
    if (skip("]")) return true;
    do {
      if (found.size() == max_rank || !count(found.emplace_back())) return false;
    } while (skip(","));
    return skip("]");
  }

  std::string_view rest_;
};

}  // namespace

std::optional<HeaderParts> split_header(std::string_view header) {
  constexpr std::string_view opening = R"({"__metadata__":)";
  if (!header.starts_with(opening))
    return header.starts_with('{') ? std::optional(HeaderParts{{}, header.substr(1)}) : std::nullopt;
  // Quotes within the metadata's text are escaped, so this is the first entry. If it is not, neither part
  // parses.
  constexpr std::string_view entry_opening = R"({"dtype":")";
  // Unlike `find`, this does not stop at each of the description's many braces.
  const void* found = ::memmem(header.data(), header.size(), entry_opening.data(), entry_opening.size());
  if (found == nullptr) return std::nullopt;
  const auto first_value = static_cast<std::size_t>(static_cast<const char*>(found) - header.data());
  const std::size_t joint = header.rfind(R"(},")", first_value);
  if (joint == std::string_view::npos) return std::nullopt;
  return HeaderParts{header.substr(opening.size(), joint + 1 - opening.size()), header.substr(joint + 2)};
}

bool scan_entries(std::string_view entries, FunctionRef<void(StatedEntry&)> found) {
  if (!is_utf8(entries)) return false;
  EntryScanner scanner(entries);
  StatedEntry entry;
  do {
    if (!scanner.entry(entry)) return false;
    found(entry);
  } while (scanner.skip(","));
  return scanner.skip("}") && scanner.has_only_padding_left();
}

}  // namespace modelkeep::safetensors
