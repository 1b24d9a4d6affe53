#pragma once

// A classical model of RustyML 0.8 to 0.12 is opened by upgrading its members to those that the same type has
// in 0.13, whose SavedType then checks them and makes the model. The JSON names neither the type nor the
// release, so both are worked out from the keys.

#include <optional>
#include <string_view>

#include "formats/rustyml/saved_type.h"

namespace modelkeep::rustyml {

/// A file on its way to the members of 0.13.
struct Upgrade {
  Record members;
  /// Starts the model, for what the members of 0.13 cannot express. Its `release` is the stated one, if any.
  Decoding decoding;
  /// The releases that can have written the file, as far as its keys have shown.
  Release oldest = oldest_release;
  Release newest = newest_json_release;
  /// Whether this model answers differently in those releases, so that one must be stated.
  bool releases_answer_differently = false;

  /// Whether the file has a key that came with release 0.`minor`. Either answer narrows the releases.
  bool has_key_of(int minor, std::string_view key);
  void narrow(bool is_since, int minor);
  void rename(std::string_view from, const char* to);
  /// Removes a member and returns it. Throws StructureMismatch if there is none.
  Value take(std::string_view key);
};

struct JsonModelType {
  std::string_view name;
  /// A key that this type has and that none of those listed after it has.
  std::string_view telling_key;
  /// A member that is null until a fit has succeeded.
  std::string_view fitted_key;
  void (*upgrade)(Upgrade& file);
};

/// The type that has these keys, or null.
[[nodiscard]] const JsonModelType* json_type_of(const Record& members);

/// Whether the file of some type begins with this key.
[[nodiscard]] bool is_first_key_of_a_model(std::string_view key);

}  // namespace modelkeep::rustyml
