#include "formats/rustyml/sidecar_text.h"

#include "core/trim.h"
#include "io/companion_file.h"

namespace modelkeep::rustyml {

std::optional<Sidecar> parse_sidecar(const std::optional<std::string>& content) {
  constexpr std::string_view separators = "/;:,|+-_";
  if (!content || content->size() > max_companion_bytes) return std::nullopt;
  std::string_view text = trimmed(*content, sidecar_blanks);
  if (!text.starts_with(sidecar_prefix)) return std::nullopt;
  text.remove_prefix(sidecar_prefix.size());

  Sidecar sidecar{std::string(text.substr(0, text.find_first_not_of("0123456789.")))};
  text.remove_prefix(sidecar.release.size());
  if (sidecar.release.empty()) return std::nullopt;
  if (text.empty()) return sidecar;
  if (sidecar_blanks.find(text[0]) == std::string_view::npos &&
      separators.find(text[0]) == std::string_view::npos) {
    return std::nullopt;
  }
  sidecar.tag = trimmed(text.substr(1), sidecar_blanks);
  if (!sidecar.tag.empty()) sidecar.separator = text.substr(0, text.size() - sidecar.tag.size());
  return sidecar;
}

}  // namespace modelkeep::rustyml
