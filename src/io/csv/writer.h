#pragma once

#include <string>
#include <string_view>

namespace modelkeep::csv {

/// Appends a user's text as one cell that stays text, in a spreadsheet and on a terminal.
void append_text(std::string_view text, std::string& out);

}  // namespace modelkeep::csv
