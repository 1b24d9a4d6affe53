#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace modelkeep {

/// Appends `text`, which is valid UTF-8, in quotes. Only quotes, backslashes and bytes below 32 are escaped.
void append_json_string(std::string& out, std::string_view text);
/// A JSON string that is safe to print: characters that a terminal would act on are escaped too. A byte that
/// is not UTF-8 cannot stand in JSON, so it is written as the text that `printable` gives it.
[[nodiscard]] std::string printable_json_string(std::string_view text);
/// Gives those escapes to text that is JSON already. Unicode's line and paragraph separators get them too,
/// since some readers end a line there.
[[nodiscard]] std::string printable_json(std::string json);
/// Appends a finite number in the shortest form that reads back exactly, always with a point or an exponent.
void append_json_number(std::string& out, double number);
void append_json_integer(std::string& out, std::uint64_t number);

}  // namespace modelkeep
