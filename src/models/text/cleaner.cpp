// Unicode's default rules for lower case map each character to one other, with two exceptions that are
// written out here: the dotted capital I becomes two characters, and a capital sigma has a form of its own at
// the end of a word.
//
// Accents are stripped by decomposing characters (NFKD) and removing the marks. The model says which
// characters its source decomposed, and utf8proc says into what. Unicode promises never to change that for a
// character once it has been assigned, so any version of utf8proc that knows the character agrees.

#include "models/text/cleaner.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "modelkeep/error.h"
#include "models/classical/learned.h"

namespace modelkeep::text {
namespace {

enum Casing : std::int32_t { uncased, cased, ignorable };
enum Accents : std::int32_t { kept, removed, decomposed };

constexpr CodePoint dotted_capital_i = 0x130;
constexpr CodePoint dot_above = 0x307;
constexpr CodePoint capital_sigma = 0x3A3;
constexpr CodePoint final_sigma = 0x3C2;

CharacterTable read_lowercase(Fields& fields) {
  constexpr CodePoint first_surrogate = 0xD800;
  constexpr CodePoint last_surrogate = 0xDFFF;
  CharacterTable table(fields, "lowercase", -last_code_point, last_code_point);
  for (std::size_t index = 0; index < table.run_count(); ++index) {
    const auto [first, last, offset] = table.run(index);
    const bool meets_surrogates = last + offset >= first_surrogate && first + offset <= last_surrogate;
    if (offset != 0 && (first + offset < 0 || last + offset > last_code_point || meets_surrogates))
      refuse_element(fields, "lowercase", (2 * index) + 1, "an offset that leads to other characters");
  }
  return table;
}

void append(CodePoint character, std::string& out) {
  if (character < 0x80) return out.push_back(static_cast<char>(character));
  std::array<std::uint8_t, 4> bytes{};
  const auto size = utf8proc_encode_char(character, bytes.data());
  for (const std::uint8_t byte : std::span(bytes).first(size)) out.push_back(static_cast<char>(byte));
}

bool is_ascii(std::string_view text) {
  char any = 0;
  for (const char byte : text) any |= byte;
  return (any & 0x80) == 0;
}

}  // namespace

Cleaner::Cleaner(Fields& fields) {
  if (fields.has("lowercase")) {
    lowercase_ = read_lowercase(fields);
    casing_.emplace(fields, "casing", uncased, ignorable);
    // Otherwise `ends_word` would go through the whole of a row of sigmas for each of them.
    if ((*casing_)[capital_sigma] != cased) fields.fail("casing", "the capital sigma must be a cased letter");
  }
  if (fields.has("accents")) accents_.emplace(fields, "accents", kept, decomposed);
  std::array<char, 128> ascii{};
  for (CodePoint character = 0; character < std::ssize(ascii); ++character) {
    const CodePoint lower = character + (lowercase_ ? (*lowercase_)[character] : 0);
    if (lower >= 0x80 || (accents_ && (*accents_)[lower] != kept)) return;
    ascii[character] = static_cast<char>(lower);
  }
  ascii_ = ascii;
}

std::string_view Cleaner::clean(std::string_view document, std::string& buffer) const {
  const bool is_plain = is_ascii(document);
  if (!is_plain && !is_utf8(document))
    throw InvalidInput(expected_found("a document in UTF-8", in_quotes(document)));
  if (!lowercase_ && !accents_) return document;
  if (is_plain && ascii_) {
    buffer.resize(document.size());
    std::ranges::transform(document, buffer.begin(),
                           [&ascii = *ascii_](std::uint8_t byte) { return ascii[byte]; });
  } else {
    buffer.clear();
    clean_each(document, buffer);
  }
  return buffer;
}

void Cleaner::clean_each(std::string_view document, std::string& out) const {
  for (std::size_t at = 0; at < document.size();) {
    const std::size_t begin = at;
    const CodePoint character = next_character(document, at);
    if (character < 0x80 && ascii_) {
      out.push_back((*ascii_)[character]);
    } else if (!lowercase_) {
      append_stripped(character, out);
    } else if (character == capital_sigma && ends_word(document, begin, at)) {
      append_stripped(final_sigma, out);
    } else {
      append_stripped(character + (*lowercase_)[character], out);
      if (character == dotted_capital_i) append_stripped(dot_above, out);
    }
  }
}

void Cleaner::append_stripped(CodePoint character, std::string& out) const {
  const std::int32_t treatment = accents_ ? (*accents_)[character] : kept;
  if (treatment == kept) return append(character, out);
  if (treatment == removed) return;
  // The longest decomposition has 18 characters.
  std::array<CodePoint, 32> pieces{};
  constexpr auto nfkd =
      static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_REJECTNA);
  const auto count = utf8proc_decompose_char(character, pieces.data(), std::ssize(pieces), nfkd, nullptr);
  if (count < 0 || count > std::ssize(pieces)) {
    throw InvalidInput(fmt::format(
        "cannot strip the accents from U+{:04X}, which is newer than the Unicode {} of this build's utf8proc",
        character, utf8proc_unicode_version()));
  }
  for (const CodePoint piece : std::span(pieces).first(count)) {
    if ((*accents_)[piece] != removed) append(piece, out);
  }
}

/// Whether the character from `begin` to `end` has a cased letter before it and none after it, if ignorable
/// characters such as apostrophes are skipped.
bool Cleaner::ends_word(std::string_view document, std::size_t begin, std::size_t end) const {
  std::int32_t before = ignorable;
  while (before == ignorable && begin > 0) {
    // The later bytes of a character all start with the bits 10.
    while ((document[--begin] & 0xC0) == 0x80) {
    }
    std::size_t at = begin;
    before = (*casing_)[next_character(document, at)];
  }
  std::int32_t after = ignorable;
  while (after == ignorable && end < document.size()) after = (*casing_)[next_character(document, end)];
  return before == cased && after != cased;
}

}  // namespace modelkeep::text
