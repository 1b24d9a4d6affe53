#pragma once

#include <cstdint>
#include <string>

#include "modelkeep/record.h"

namespace modelkeep {

/// How much to tell of each tensor. With `shapes`, tensors of numbers may have null data.
enum class Detail : std::uint8_t { shapes, small_values, statistics };

/// The fields as a tree for a terminal, a line for each.
[[nodiscard]] std::string field_tree(const Record& fields, Detail detail);
/// The fields with each tensor replaced by a record that describes it.
[[nodiscard]] Record field_summaries(const Record& fields, Detail detail);

/// The bytes of a tensor's numbers or characters.
[[nodiscard]] std::uint64_t stored_bytes(const Tensor& tensor);
/// "312 B", "1.5 MiB".
[[nodiscard]] std::string size_text(std::uint64_t bytes);

}  // namespace modelkeep
