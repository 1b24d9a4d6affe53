#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace modelkeep::network {

/// A thread keeps one block of memory for each of these.
enum class MemoryUse : std::uint8_t { batch, padded_band };

/// Uninitialised memory that starts on a cache line. Unless it is large, the thread keeps it for its next
/// call, so that predicting one row does not allocate it again.
[[nodiscard]] std::shared_ptr<std::byte> working_memory(MemoryUse use, std::size_t bytes);

}  // namespace modelkeep::network
