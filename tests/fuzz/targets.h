#pragma once

// Each target has up to two stages. Parsing only reads the bytes and validates the result, so it is quick
// enough for millions of inputs. Running also saves, converts and predicts, and checks the library's promises
// on the way. Either takes any bytes, and throws only if a promise is broken. docs/fuzzing.md says how to use
// them.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace modelkeep::fuzz {

using Input = std::span<const std::byte>;

/// What the bytes look like, which decides how they are best changed.
enum class Spelling : std::uint8_t {
  text,
  binary,
  /// Binary, with offsets that a change of length would spoil.
  offsets,
};

struct Target {
  /// Returns whether the input was accepted.
  bool (*parse)(Input input);
  /// Null if parsing is all there is to do.
  void (*run)(Input input);
  Spelling spelling;
  /// Makes the checksums of a changed input hold again, if it has any.
  void (*repair)(std::span<std::byte> input) = nullptr;
  /// Whether the first line names a fixture or a type, and so is best left alone.
  bool has_title = false;
};

/// Throws std::out_of_range for an unknown name.
[[nodiscard]] const Target& target_named(std::string_view name);

}  // namespace modelkeep::fuzz
