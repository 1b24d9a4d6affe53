#pragma once

#include "fuzz/targets.h"

namespace modelkeep::fuzz {

/// The first line names a fixture of weights, and the rest is an architecture for it.
bool parse_architecture(Input input);
void run_architecture(Input input);

/// The first line names a fixture, and the rest is a script of edits to its fields (see forge.h).
bool parse_forged(Input input);
void run_forged(Input input);

}  // namespace modelkeep::fuzz
