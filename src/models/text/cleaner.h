#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "models/text/character_table.h"

namespace modelkeep::text {

/// The first stage of reading a document: it makes the letters lower case, and then strips their accents, if
/// the model has the tables for that.
class Cleaner {
 public:
  explicit Cleaner(Fields& fields);

  /// The cleaned text, which is `document` itself or is held in `buffer`. Throws InvalidInput unless the
  /// document is UTF-8.
  [[nodiscard]] std::string_view clean(std::string_view document, std::string& buffer) const;

 private:
  void clean_each(std::string_view document, std::string& out) const;
  void append_stripped(CodePoint character, std::string& out) const;
  [[nodiscard]] bool ends_word(std::string_view document, std::size_t begin, std::size_t end) const;

  /// What to add to a code point to make it lower case.
  std::optional<CharacterTable> lowercase_;
  /// The two below hold the enums of those names in cleaner.cpp.
  std::optional<CharacterTable> casing_;
  std::optional<CharacterTable> accents_;
  /// What each ASCII character becomes, if each becomes one ASCII character.
  std::optional<std::array<char, 128>> ascii_;
};

}  // namespace modelkeep::text
