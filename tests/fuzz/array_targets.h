#pragma once

#include "fuzz/targets.h"

namespace modelkeep::fuzz {

/// The bytes are the pickle of a PyTorch archive, which is given the storages that the pickle asks for.
bool parse_pickle(Input input);
void run_pickle(Input input);

bool parse_pytorch(Input input);

void run_numpy(Input input);
void run_pytorch(Input input);

}  // namespace modelkeep::fuzz
