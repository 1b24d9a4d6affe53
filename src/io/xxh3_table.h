// Makes the table for whichever xxHash the including file has: the library, or a copy compiled into that
// file.
#pragma once

#include <xxhash.h>

#include "io/xxh3.h"

namespace modelkeep {

// Not inline: it differs between the files that include it, and the linker must not merge them.
static constexpr Xxh3 xxh3_of_this_file = {
    .hash = [](const void* bytes, std::size_t size) -> std::uint64_t { return XXH3_64bits(bytes, size); },
    .create = []() -> void* {
      XXH3_state_t* const state = XXH3_createState();
      if (state != nullptr) XXH3_64bits_reset(state);
      return state;
    },
    .destroy = [](void* state) { XXH3_freeState(static_cast<XXH3_state_t*>(state)); },
    .add = [](void* state, const void* bytes,
              std::size_t size) { XXH3_64bits_update(static_cast<XXH3_state_t*>(state), bytes, size); },
    .digest = [](const void* state) -> std::uint64_t {
      return XXH3_64bits_digest(static_cast<const XXH3_state_t*>(state));
    },
};

}  // namespace modelkeep
