#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace modelkeep::text {

/// The entries of one sparse row, in the order of their columns.
struct TermRow {
  std::vector<std::uint32_t> columns;
  std::vector<double> values;
};

/// Counts how often each column occurs in one document after another. A short document costs nothing for the
/// columns that it lacks, and a long one takes no memory for each of its terms.
class TermCounts {
 public:
  explicit TermCounts(std::size_t width) : width_(width), max_listed_((width / 4) + 64) {}

  /// Counts 1 for the column, or -1 if `is_negative`.
  void add(std::uint32_t column, bool is_negative = false) {
    listed_.push_back((2 * column) + (is_negative ? 1 : 0));
    if (listed_.size() == max_listed_) move_to_totals();
  }

  /// Gives every column that occurred, even if its sum is 0, and starts the next document.
  void finish(TermRow& row);

 private:
  void move_to_totals();

  std::size_t width_;
  std::size_t max_listed_;
  /// Each occurrence, as twice its column, plus 1 if it is negative.
  std::vector<std::uint32_t> listed_;
  /// How often each of those numbers has occurred. This is used once there are too many to sort quickly.
  std::vector<std::uint64_t> totals_;
};

}  // namespace modelkeep::text
