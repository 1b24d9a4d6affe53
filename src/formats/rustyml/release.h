#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>

#include "modelkeep/model.h"

namespace modelkeep::rustyml {

/// RustyML 0.`minor`. Patch releases share their files.
struct Release {
  int minor;

  /// Such as "0.14".
  [[nodiscard]] std::string text() const { return "0." + std::to_string(minor); }
  /// 0.14 changed the layout of several types, and the meaning of some answers.
  [[nodiscard]] bool is_before_0_14() const { return minor < 14; }
  auto operator<=>(const Release&) const = default;
};

/// The first release that can save a model.
inline constexpr Release oldest_release{8};
/// The releases up to this one save JSON, which modelkeep reads but does not write.
inline constexpr Release newest_json_release{12};
inline constexpr Release oldest_postcard_release{13};
/// Assumed when the bytes fit several releases, and written when nothing says otherwise.
inline constexpr Release default_release{14};
inline constexpr Release newest_release{17};

/// Reads "0.14" or "0.14.0". Throws UnsupportedFormat for anything but a release from the oldest to the
/// newest.
[[nodiscard]] Release parse_release(std::string_view text);

/// The release that a model's `origin` names, if it came from a RustyML file.
[[nodiscard]] std::optional<Release> release_of_origin(const Model& model);

/// For messages: the command's flag and the library's option that state this release.
[[nodiscard]] std::string how_to_state(std::string_view release);

}  // namespace modelkeep::rustyml
