#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace modelkeep {

/// Finds a text's position in a list, such as a vocabulary or a column's categories. The texts are called
/// terms here. Looking them up is most of the work of a vectorizer or an encoder, so this is a flat hash
/// table whose slots hold a term of up to eight bytes itself. Finding one of those reads a single cache line.
class TextIndex {
 public:
  static constexpr std::uint32_t absent = std::numeric_limits<std::uint32_t>::max();

  /// `terms` must outlive this, and be fewer than `absent`.
  explicit TextIndex(std::span<const std::string> terms);

  [[nodiscard]] std::size_t size() const { return terms_.size(); }

  /// The position of the first term that equals an earlier one. The caller should refuse such a list.
  [[nodiscard]] std::optional<std::size_t> first_repeat() const { return first_repeat_; }

  /// The term's position, or `absent`.
  [[nodiscard]] std::uint32_t find(std::string_view term) const {
    const std::uint64_t key = key_of(term);
    return slots_[slot_for(term, key, home_of(term, key))].position;
  }
  [[nodiscard]] bool contains(std::string_view term) const { return find(term) != absent; }

  /// Calls `found(position)` for each of the terms that is listed. A large table does not fit in the cache,
  /// so the slots of several terms are fetched together before any is read.
  template <class Found>
  void find_each(std::span<const std::string_view> terms, const Found& found) const {
    constexpr std::size_t together = 32;
    std::array<std::uint64_t, together> keys;
    std::array<std::size_t, together> homes;
    for (; !terms.empty(); terms = terms.subspan(std::min(together, terms.size()))) {
      const std::size_t count = std::min(together, terms.size());
      for (std::size_t i = 0; i < count; ++i) {
        keys[i] = key_of(terms[i]);
        homes[i] = home_of(terms[i], keys[i]);
        __builtin_prefetch(&slots_[homes[i]]);
      }
      for (std::size_t i = 0; i < count; ++i) {
        const std::uint32_t position = slots_[slot_for(terms[i], keys[i], homes[i])].position;
        if (position != absent) found(position);
      }
    }
  }

 private:
  struct Slot {
    std::uint64_t key = 0;
    std::uint32_t size = 0;
    std::uint32_t position = absent;
  };

  /// Two short terms of one size are equal if their keys are. The key of a longer term is its hash,
  /// unless it is too long to be listed.
  [[nodiscard]] std::uint64_t key_of(std::string_view term) const {
    if (term.size() > sizeof(Slot::key)) return term.size() > longest_ ? 0 : hash_of(term);
    if (term.size() >= 4) {
      std::uint32_t first = 0;
      std::uint32_t last = 0;
      std::memcpy(&first, term.data(), 4);
      std::memcpy(&last, term.data() + term.size() - 4, 4);
      return first | (std::uint64_t{last} << 32U);
    }
    const auto byte = [term](std::size_t at) { return std::uint64_t{static_cast<std::uint8_t>(term[at])}; };
    return term.empty() ? 0 : byte(0) | (byte(term.size() / 2) << 8U) | (byte(term.size() - 1) << 16U);
  }

  /// The first slot that a term may be in.
  [[nodiscard]] std::size_t home_of(std::string_view term, std::uint64_t key) const {
    const std::uint64_t spread = (key + term.size()) * seed_;
    return ((spread ^ (spread >> 32U)) * seed_) >> shift_;
  }

  /// The slot that holds the term, or else the empty one where it belongs.
  [[nodiscard]] std::size_t slot_for(std::string_view term, std::uint64_t key, std::size_t home) const {
    for (std::size_t at = home;; at = (at + 1) & (slots_.size() - 1)) {
      const Slot& slot = slots_[at];
      if (slot.position == absent) return at;
      if (slot.key == key && slot.size == static_cast<std::uint32_t>(term.size()) &&
          (term.size() <= sizeof key || terms_[slot.position] == term))
        return at;
    }
  }

  [[nodiscard]] std::uint64_t hash_of(std::string_view term) const;

  std::span<const std::string> terms_;
  /// An odd number that is drawn at random, so that no file can be made whose terms all want the same slot.
  std::uint64_t seed_;
  /// Their number is a power of two, and at least half of them are empty.
  std::vector<Slot> slots_;
  /// Takes a 64-bit number to a position among the slots.
  int shift_;
  std::size_t longest_ = 0;
  std::optional<std::size_t> first_repeat_;
};

}  // namespace modelkeep
