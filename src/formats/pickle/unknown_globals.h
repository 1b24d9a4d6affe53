#pragma once

#include <string>
#include <vector>

#include "core/function_ref.h"
#include "formats/pickle/translator.h"
#include "io/source.h"

// Telling the user what a pickle would have run.
namespace modelkeep::pickle {

/// Runs `read`, which reads and translates pickles. If it refuses the file, the error also names the unknown
/// globals that came before the fault, since Python would have run those before it failed too.
void name_globals_on_failure(const Translator& translator, FunctionRef<void()> read);

/// Warns of the unknown globals, if there are any, and returns them.
[[nodiscard]] std::vector<std::string> report_unknown_globals(const Translator& translator,
                                                              const Source& source);

/// For a file of pickles that no format opens: the end of a message that names the unknown globals in its
/// first 4 MiB. Empty if there are none.
[[nodiscard]] std::string describe_globals_in(const Source& source);

}  // namespace modelkeep::pickle
