#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace modelkeep::rustyml {

inline constexpr std::string_view sidecar_prefix = "rustyml-";
inline constexpr std::string_view sidecar_blanks = " \t\r\n";

/// The parts of a sidecar's text, such as "rustyml-0.14 schema-2".
struct Sidecar {
  std::string release;
  /// Kept so that an update changes only the release.
  std::string separator = " ";
  std::string tag = {};
};

/// Empty if the file is absent or holds something else.
[[nodiscard]] std::optional<Sidecar> parse_sidecar(const std::optional<std::string>& content);

}  // namespace modelkeep::rustyml
