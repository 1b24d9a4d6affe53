#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "models/tree/test_groups.h"

namespace modelkeep {

/// The engines of node_engines.h.
enum class EngineKind : std::uint8_t { plain, walk, row, bits, compact };

/// Which of the prepared engines is quickest for a batch, going by estimates of the processor cycles that
/// each takes. A poor estimate costs time, and never changes an answer.
class EngineChoice {
 public:
  /// For trees that cannot be grouped.
  EngineChoice() = default;
  EngineChoice(std::span<const TestGroup> groups, const TreeLeaves& leaves);

  /// `walker` is the engine that would walk the trees: `walk` or `compact`.
  [[nodiscard]] EngineKind for_rows(std::size_t rows, EngineKind walker) const;

 private:
  void count_tests(const TestGroup& group);

  double walk_per_row_ = 0;
  double row_per_row_ = 0;
  double bits_per_row_ = 0;
  /// What the bit engine spends on each 512 rows, however few of them there are.
  double bits_per_set_ = 0;
};

}  // namespace modelkeep
