#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "modelkeep/work.h"

namespace modelkeep::cli {

/// Writes a result to standard output. Throws IoError if that fails.
void print(std::string_view text);
/// Writes "modelkeep: message" to standard error.
void complain(std::string_view message);

/// The text with its ASCII letters in lower case.
[[nodiscard]] std::string lower_case(std::string text);
/// Such as ".csv", in lower case.
[[nodiscard]] std::string extension_of(const std::string& path);

/// Sends each different warning to standard error once, and there shows the progress of long work
/// under `activity` if it is a terminal.
[[nodiscard]] WorkOptions terminal_work(std::string activity, std::size_t threads);

}  // namespace modelkeep::cli
