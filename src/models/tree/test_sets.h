#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/tree_bits.h"
#include "models/tree/test_groups.h"

namespace modelkeep {

/// Step 1 of kernels/tree_bits.h: for each test of a group, the set of rows that it sends to its second
/// child.
///
/// Each feature first gets a set for each of its thresholds, of the rows that are above it. That is all that
/// a test of one threshold needs. Any other test's rows are those in an odd number of the sets of its cuts,
/// with the set of missing rows among them if those would otherwise go the wrong way.
class TestSets {
 public:
  explicit TestSets(const TestGroup& group);

  /// The number of sets that `fill` writes.
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Where the set of the test with this number is.
  [[nodiscard]] std::size_t set_of(std::size_t test) const { return set_of_[test]; }

  /// `rows` are at most kernels::rows_in_set.
  void fill(const RowBlock& rows, kernels::RowSet* sets) const;

 private:
  struct FeatureSets {
    const TestedFeature* tested;
    /// Its sets start here: one for each bin, and then one for each of `recipes`.
    std::size_t first_set;
    bool missing_is_high;
    std::vector<std::uint32_t> recipes = {};
  };

  void add_feature(const TestedFeature& tested);
  /// Returns the new set.
  std::uint32_t add_recipe(const std::vector<std::uint32_t>& terms);
  template <class T>
  void fill_from(const T* values, const RowBlock& rows, kernels::RowSet* sets) const;

  std::vector<FeatureSets> features_;
  std::vector<std::uint32_t> set_of_;
  std::size_t size_ = 0;
};

}  // namespace modelkeep
