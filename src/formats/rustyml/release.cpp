#include "formats/rustyml/release.h"

#include <fmt/format.h>

#include "core/text.h"
#include "formats/format.h"
#include "modelkeep/error.h"

namespace modelkeep::rustyml {

Release parse_release(std::string_view text) {
  for (Release release = oldest_release; release <= newest_release; ++release.minor) {
    if (text == release.text()) return release;
    const std::string stem = release.text() + ".";
    const bool has_patch = text.starts_with(stem) && text.size() > stem.size();
    if (has_patch && text.find_first_not_of("0123456789", stem.size()) == std::string_view::npos)
      return release;
  }
  const std::string known =
      fmt::format("a RustyML release from {} to {}", oldest_release.text(), newest_release.text());
  throw UnsupportedFormat(expected_found(known, in_quotes(text)));
}

std::optional<Release> release_of_origin(const Model& model) {
  const std::string version = origin_text(model, "format") == "rustyml" ? origin_text(model, "version") : "";
  return version.empty() ? std::nullopt : std::optional(parse_release(version));
}

std::string how_to_state(std::string_view release) {
  return fmt::format("--from rustyml:{0} (the `version` option of load, as \"{0}\")", release);
}

}  // namespace modelkeep::rustyml
