#include "models/network/engine/working_memory.h"

#include <array>

#include "core/buffer.h"

namespace modelkeep::network {

std::shared_ptr<std::byte> working_memory(MemoryUse use, std::size_t bytes) {
  constexpr std::size_t max_kept_bytes = std::size_t{32} << 20U;
  struct Kept {
    std::shared_ptr<std::byte> memory;
    std::size_t bytes = 0;
  };
  thread_local std::array<Kept, 2> blocks;
  Kept& kept = blocks.at(static_cast<std::size_t>(use));
  // A callback of the caller's may run another network while this thread's memory is in use.
  if (bytes > max_kept_bytes || kept.memory.use_count() > 1) return allocate(bytes);
  if (bytes > kept.bytes) kept = {allocate(bytes), bytes};
  return kept.memory;
}

}  // namespace modelkeep::network
