#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/pickle/node.h"
#include "formats/pytorch/dtypes.h"

namespace modelkeep::pytorch {

/// A storage is the run of bytes that tensors are views of. The pickle only refers to it, with a persistent
/// ID:
///
///   ("storage", class, key, device, number of elements)
///
/// The legacy form adds a member, which is None unless a range of the storage is meant: (key, first, count).
struct Storage {
  const TorchDtype* dtype = nullptr;
  std::string_view key;
  /// The size of the whole, and the range that is meant, all in bytes.
  std::uint64_t whole_size = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
};

/// Empty if the ID is not of a storage. Throws if it is, but is malformed or of a class that is not known.
[[nodiscard]] std::optional<Storage> storage_of(const pickle::Node& id);

}  // namespace modelkeep::pytorch
