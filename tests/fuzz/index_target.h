#pragma once

#include "fuzz/targets.h"

namespace modelkeep::fuzz {

/// The bytes are an index of shards or, if they start with its version, modelkeep's description within one.
bool parse_shard_index(Input input);
/// Loads a folder of frozen shards with the bytes as its index.
void run_shard_index(Input input);

}  // namespace modelkeep::fuzz
