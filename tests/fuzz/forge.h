#pragma once

#include <cstddef>
#include <span>

#include "modelkeep/record.h"

namespace modelkeep::fuzz {

/// `fields` after the edits that `script` spells. Checksums stop a fuzzer's changes to a portable file before
/// they reach a kind's validation, but anyone can write a file whose checksums hold.
[[nodiscard]] Record forge(const Record& fields, std::span<const std::byte> script);

}  // namespace modelkeep::fuzz
