#pragma once

#include <algorithm>
#include <bit>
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
  NumberTable(std::span<const double> categories, std::span<const double> codes) {
    if (categories.empty()) return;
    const std::size_t size = std::bit_ceil(3 * categories.size());
    shift_ = 64 - std::countr_zero(size);
    slots_.resize(size + tries);
    for (std::size_t i = 0; i < categories.size(); ++i) {
      const std::span slots(&slots_[first_slot(categories[i])], tries);
      const auto free = std::ranges::find_if(slots, [](const Slot& slot) { return slot.category == unused; });
      if (free != slots.end()) *free = {categories[i], codes[i]};
    }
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
  /// No category is infinite.
  static constexpr double unused = std::numeric_limits<double>::infinity();

  struct Slot {
    double category = unused;
    double code = 0;
  };

  /// Round numbers differ only in their high bits, so those are first copied to the low ones.
  [[nodiscard]] std::size_t first_slot(double category) const {
    const auto bits = std::bit_cast<std::uint64_t>(category);
    return ((bits ^ (bits >> 32U)) * 0x9e3779b97f4a7c15U) >> shift_;
  }

  std::vector<Slot> slots_;
  int shift_ = 0;
};

}  // namespace modelkeep::pipeline
