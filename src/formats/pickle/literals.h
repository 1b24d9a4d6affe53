#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// The ways in which a pickle spells numbers and text. Each function returns nothing for a malformed spelling.
namespace modelkeep::pickle {

/// An integer of any size, as Python's `hex` writes it, from its little-endian two's complement.
[[nodiscard]] std::string hex_of_binary(std::string_view bytes);
/// The same from decimal digits, of which there may be as many as Python allows.
[[nodiscard]] std::optional<std::string> hex_of_decimal(std::string_view digits);

/// A string of Python 2 from its `repr`, with the quotes.
[[nodiscard]] std::optional<std::string> unquoted(std::string_view literal);
/// UTF-8 from Latin-1 with \u and \U escapes.
[[nodiscard]] std::optional<std::string> from_escaped_latin1(std::string_view line);
/// Latin-1 from UTF-8, which is how protocol 2 holds bytes.
[[nodiscard]] std::optional<std::string> latin1_of(std::string_view utf8);

/// Appends a character as UTF-8, and returns whether it is within Unicode. A surrogate is encoded like any
/// other character, as in a pickle.
bool append_character(std::string& utf8, std::uint32_t character);
/// A Python string as a Record holds it. The surrogates with which Python stands in for bytes that are not
/// UTF-8 become those bytes again; any other surrogate is malformed.
[[nodiscard]] std::optional<std::string> stored_text(std::string_view utf8);

}  // namespace modelkeep::pickle
