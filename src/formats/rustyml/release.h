#pragma once

#include <compare>
#include <string>
#include <string_view>

namespace modelkeep::rustyml {

/// RustyML 0.`minor`. Patch releases share their files.
struct Release {
  int minor;

  /// Such as "0.14".
  [[nodiscard]] std::string text() const { return "0." + std::to_string(minor); }
  auto operator<=>(const Release&) const = default;
};

inline constexpr Release oldest_release{13};
/// Assumed when the bytes fit several releases, and written when nothing says otherwise.
inline constexpr Release default_release{14};
inline constexpr Release newest_release{17};

/// Reads "0.14" or "0.14.0". Throws UnsupportedFormat for anything but a release from the oldest to the
/// newest.
[[nodiscard]] Release parse_release(std::string_view text);

/// For messages: the command's flag and the library's option that state this release.
[[nodiscard]] std::string how_to_state(std::string_view release);

}  // namespace modelkeep::rustyml
