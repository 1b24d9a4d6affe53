#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace modelkeep::pipeline {

/// Finds the codes of numeric categories several times as fast as std::unordered_map does. It is only a
/// shortcut in front of such a map: a category whose few slots are all taken is left out, so that no choice
/// of categories can make it slow.
class NumberTable {
 public:
  NumberTable() = default;
  /// The categories must be finite.
  NumberTable(std::span<const double> categories, std::span<const double> codes) {
    if (categories.empty()) return;
    const auto [least, most] = std::ranges::minmax(categories);
    const auto is_whole = [](double value) { return std::abs(value) < 0x1p31 && value == std::floor(value); };
    // Whole numbers that are close together, as most categories are, need no hash.
    if (most - least <= 4 * static_cast<double>(categories.size()) &&
        std::ranges::all_of(categories, is_whole)) {
      least_ = least;
      span_ = most - least;
      fill(static_cast<std::size_t>(span_) + 1, categories, codes);
      return;
    }
    const std::size_t size = std::bit_ceil(3 * categories.size());
    shift_ = 64 - std::countr_zero(size);
    // A category that is not in its first slot costs a mispredicted branch. If there are only a few, one of
    // the first few hashes most often has none such.
    constexpr std::size_t few = 32;
    int hashes_left = categories.size() <= few ? 32 : 1;
    while (!fill(size, categories, codes) && --hashes_left > 0) multiplier_ *= first_multiplier;
  }

  /// Null if the table does not have the category.
  [[nodiscard]] const double* find(double category) const {
    if (slots_.empty() || category == unused) return nullptr;
    for (const Slot& slot : std::span(&slots_[first_slot(category)], tries)) {
      if (slot.category == category) return &slot.code;
    }
    return nullptr;
  }

 private:
  static constexpr std::size_t tries = 4;
  static constexpr double unused = std::numeric_limits<double>::infinity();
  static constexpr std::uint64_t first_multiplier = 0x9e3779b97f4a7c15U;

  struct Slot {
    double category = unused;
    double code = 0;
  };

  /// Returns whether every category got its first slot.
  bool fill(std::size_t size, std::span<const double> categories, std::span<const double> codes) {
    slots_.assign(size + tries, {});
    bool all_first = true;
    for (std::size_t i = 0; i < categories.size(); ++i) {
      const std::span slots(&slots_[first_slot(categories[i])], tries);
      const auto free = std::ranges::find(slots, unused, &Slot::category);
      if (free != slots.end()) *free = {categories[i], codes[i]};
      all_first = all_first && free == slots.begin();
    }
    return all_first;
  }

  [[nodiscard]] std::size_t first_slot(double category) const {
    if (shift_ == 0) {
      const double place = category - least_;
      return place >= 0 && place <= span_ ? static_cast<std::size_t>(static_cast<std::int64_t>(place)) : 0;
    }
    // Round numbers differ only in their high bits, so those are first copied to the low ones.
    const auto bits = std::bit_cast<std::uint64_t>(category);
    return ((bits ^ (bits >> 32U)) * multiplier_) >> shift_;
  }

  std::vector<Slot> slots_;
  /// The range of whole numbers, if the table has no hash.
  double least_ = 0;
  double span_ = 0;
  /// The hash. `shift_` is 0 if there is none.
  std::uint64_t multiplier_ = first_multiplier;
  int shift_ = 0;
};

}  // namespace modelkeep::pipeline
