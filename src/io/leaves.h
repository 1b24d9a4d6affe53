#pragma once

#include <cstdint>
#include <string>

#include "core/function_ref.h"
#include "modelkeep/record.h"

namespace modelkeep {

/// Whether a value is a tensor, list, record or tagged value, and not a single number, text or the like.
[[nodiscard]] bool has_parts(const Value& value);

using LeafVisitor = FunctionRef<void(const std::string& path, const Value& leaf)>;

/// Visits, in order, every value that is not a list, record or tagged value, under its dotted path.
void for_each_leaf(const Record& fields, LeafVisitor visit);

/// Progress for work that goes through every element of a record's tensors. Call `advance` for the elements
/// done; now and then it reports to the WorkScope, and so may throw Cancelled.
class ElementProgress {
 public:
  explicit ElementProgress(const Record& fields);
  explicit ElementProgress(std::uint64_t total) : total_(total) {}
  void advance(std::uint64_t elements = 1);

 private:
  std::uint64_t done_ = 0;
  std::uint64_t next_report_ = 0;
  std::uint64_t total_ = 0;
};

}  // namespace modelkeep
