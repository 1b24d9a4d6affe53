#pragma once

#include <string>
#include <string_view>

#include "modelkeep/csv.h"

namespace modelkeep::csv {

/// Appends a user's text as one cell. Control characters are escaped, so that it stays text on a terminal.
void append_text(std::string_view text, std::string& out, CsvText form = CsvText::guarded);

}  // namespace modelkeep::csv
