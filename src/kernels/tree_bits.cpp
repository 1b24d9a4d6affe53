#include "kernels/tree_bits.h"

#include <algorithm>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tree_bits.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t set_bytes = sizeof(RowSet);
constexpr std::size_t set_words = set_bytes / sizeof(std::uint64_t);
using Words = hn::CappedTag<std::uint64_t, set_words>;
using WordVector = hn::Vec<Words>;
constexpr std::size_t word_lanes = hn::MaxLanes(Words());
constexpr std::size_t vectors_in_set = set_words / word_lanes;

/// A RowSet in registers.
struct HeldSet {
  HWY_INLINE HeldSet() {
#pragma GCC unroll 8
    for (WordVector& part : parts) part = hn::Zero(Words());
  }

  HWY_INLINE void toggle(const RowSet& set) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < vectors_in_set; ++i)
      parts[i] = hn::Xor(parts[i], hn::Load(Words(), &set.words[i * word_lanes]));
  }

  HWY_INLINE void store(RowSet& set) const {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < vectors_in_set; ++i) hn::Store(parts[i], Words(), &set.words[i * word_lanes]);
  }

  WordVector parts[vectors_in_set];  // NOLINT(modernize-avoid-c-arrays): vector types carry attributes
};

/// Exchanges the bits of `b` that `mask` selects with the bits `Shift` places higher in `a`.
template <int Shift>
HWY_INLINE void exchange_bits(WordVector& a, WordVector& b, std::uint64_t mask) {
  const WordVector changed = hn::And(hn::Xor(hn::ShiftRight<Shift>(a), b), hn::Set(Words(), mask));
  b = hn::Xor(b, changed);
  a = hn::Xor(a, hn::ShiftLeft<Shift>(changed));
}

/// Gives each row a byte whose bit b says whether the row is in planes[b]. The eight planes' bytes at one
/// position form a square of 8 by 8 bits, and this transposes all those squares.
HWY_INLINE void planes_to_bytes(const RowSet* planes, std::uint8_t* bytes) {
  for (std::size_t word = 0; word < set_words; word += word_lanes) {
    WordVector v[8];  // NOLINT(modernize-avoid-c-arrays): vector types carry attributes
#pragma GCC unroll 8
    for (std::size_t b = 0; b < 8; ++b) v[b] = hn::Load(Words(), &planes[b].words[word]);
#pragma GCC unroll 4
    for (std::size_t b = 0; b < 8; b += 2) exchange_bits<1>(v[b], v[b + 1], 0x5555'5555'5555'5555);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < 4; ++i)
      exchange_bits<2>(v[i + (i & 2U)], v[i + (i & 2U) + 2], 0x3333'3333'3333'3333);
#pragma GCC unroll 4
    for (std::size_t b = 0; b < 4; ++b) exchange_bits<4>(v[b], v[b + 4], 0x0F0F'0F0F'0F0F'0F0F);
#pragma GCC unroll 8
    for (std::size_t b = 0; b < 8; ++b)
      hn::Store(v[b], Words(), reinterpret_cast<std::uint64_t*>(bytes + b * set_bytes) + word);
  }
}

/// Step 3, for the eight bits of the codes from `first_bit` up.
HWY_INLINE void write_code_bytes(const RowSet* later, std::size_t leaves, std::size_t first_bit,
                                 std::uint8_t* bytes) {
  std::array<RowSet, 8> planes;
#pragma GCC unroll 8
  for (std::size_t b = 0; b < 8; ++b) {
    const std::size_t step = std::size_t{2} << (first_bit + b);
    HeldSet plane;
    for (std::size_t j = step / 2; j < leaves; j += step) plane.toggle(later[j]);
    plane.store(planes[b]);
  }
  planes_to_bytes(planes.data(), bytes);
}

/// Each lane works out one byte of every set, from the eight rows that share that byte.
template <class T>
HWY_INLINE void compare_with_each(const T* values, std::span<const T> thresholds, bool missing_is_high,
                                  RowSet* sets) {
  const hn::CappedTag<T, set_bytes / sizeof(T)> d;
  const hn::RebindToUnsigned<decltype(d)> whole;
  const hn::Rebind<std::uint8_t, decltype(d)> bytes;
  for (std::size_t byte = 0; byte < set_bytes; byte += hn::Lanes(d)) {
    const auto bits_where = [&](auto holds) HWY_ATTR {
      auto bits = hn::Zero(whole);
#pragma GCC unroll 8
      for (std::size_t bit = 0; bit < 8; ++bit) {
        // A true mask is -1, so this shifts the bits up and appends one.
        const auto mask = holds(hn::LoadU(d, values + (7 - bit) * set_bytes + byte));
        bits = hn::Sub(hn::Add(bits, bits), hn::BitCast(whole, hn::VecFromMask(d, mask)));
      }
      return bits;
    };
    const auto store = [&](auto bits, RowSet& set) HWY_ATTR {
      hn::StoreU(hn::TruncateTo(bytes, bits), bytes, reinterpret_cast<std::uint8_t*>(&set) + byte);
    };
    const auto missing = bits_where([](auto x) HWY_ATTR { return hn::Not(hn::Eq(x, x)); });
    const auto always = missing_is_high ? missing : hn::Zero(whole);
    RowSet* set = sets + 1;
    for (const T threshold : thresholds) {
      const auto limit = hn::Set(d, threshold);
      store(hn::Or(always, bits_where([&](auto x) HWY_ATTR { return hn::Gt(x, limit); })), *set++);
    }
    store(missing, *set);
  }
}

}  // namespace

void compare_floats(const float* values, std::span<const float> thresholds, bool missing_is_high,
                    RowSet* sets) {
  compare_with_each(values, thresholds, missing_is_high, sets);
}

void compare_doubles(const double* values, std::span<const double> thresholds, bool missing_is_high,
                     RowSet* sets) {
  compare_with_each(values, thresholds, missing_is_high, sets);
}

void mark_each_bin(std::span<const std::uint32_t> bins, std::uint32_t missing_bin, bool missing_is_high,
                   RowSet* sets) {
  std::memset(sets, 0, (missing_bin + std::size_t{1}) * set_bytes);
  for (std::size_t first = 0; first < bins.size(); first += set_bytes) {
    const auto bit = static_cast<std::uint8_t>(1U << (first / set_bytes));
    auto* byte = reinterpret_cast<std::uint8_t*>(sets);
#pragma GCC unroll 4
    for (const std::size_t bin : bins.subspan(first, std::min(set_bytes, bins.size() - first)))
      (byte++)[bin * set_bytes] |= bit;
  }
  // A row is in one bin only, so toggling is the same as adding.
  HeldSet from_here_up;
  if (missing_is_high) from_here_up.toggle(sets[missing_bin]);
  for (std::size_t bin = missing_bin - 1; bin > 0; --bin) {
    from_here_up.toggle(sets[bin]);
    from_here_up.store(sets[bin]);
  }
}

void follow_recipes(std::span<const std::uint32_t> recipes, const RowSet* sets, RowSet* out) {
  const std::uint32_t* const end = recipes.data() + recipes.size();
  for (const std::uint32_t* at = recipes.data(); at != end; ++out) {
    const std::uint32_t* const next = at + 1 + *at;
    HeldSet set;
    for (++at; at != next; ++at) set.toggle(sets[*at]);
    set.store(*out);
  }
}

void divide_leaves(std::span<const LeafDivision> tree, const RowSet* sets, RowSet* later, LeafCodes& codes) {
  const Words d;
  const std::size_t leaves = tree.size() + 1;
  later[0].words.fill(~std::uint64_t{0});
  later[leaves].words.fill(0);
  auto* const words = reinterpret_cast<std::uint64_t*>(later);
  const auto* const tests = reinterpret_cast<const std::uint64_t*>(sets);
  for (const LeafDivision& split : tree) {
    const std::size_t low = split.low;
    const std::size_t middle = split.middle;
    const std::size_t high = split.high;
    const std::size_t test = split.test;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < set_words; i += word_lanes) {
      hn::Store(hn::OrAnd(hn::Load(d, words + high + i), hn::Load(d, words + low + i),
                          hn::Load(d, tests + test + i)),
                d, words + middle + i);
    }
  }
  write_code_bytes(later, leaves, 0, codes.low.data());
  if (has_high_codes(leaves)) write_code_bytes(later, leaves, 8, codes.high.data());
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {
namespace {

/// Plain loads are used because gathers are slower on many processors.
template <class Sum>
void add_trees_together(std::span<const CodedLeaves<Sum>> trees, const LeafCodes* codes, std::size_t rows,
                        Sum* sums) {
  std::array<const Sum*, trees_added_together> tables;
  for (std::size_t t = 0; t < tables.size(); ++t) tables[t] = trees[t].table;
#pragma GCC unroll 2
  for (std::size_t row = 0; row < rows; ++row) {
    Sum sum = sums[row];
#pragma GCC unroll 8
    for (std::size_t t = 0; t < tables.size(); ++t) sum += tables[t][codes[t].low[row]];
    sums[row] = sum;
  }
}

template <class Sum>
void add_by_loads(std::span<const CodedLeaves<Sum>> trees, const LeafCodes* codes, std::size_t rows,
                  Sum* sums) {
  if (trees.size() == trees_added_together &&
      std::ranges::none_of(trees, has_high_codes, &CodedLeaves<Sum>::leaves))
    return add_trees_together(trees, codes, rows, sums);
  for (const auto [table, leaves] : trees) {
    const auto& [low, high] = *codes++;
    if (has_high_codes(leaves)) {
      for (std::size_t row = 0; row < rows; ++row)
        sums[row] += table[low[row] + std::size_t{256} * high[row]];
    } else {
      for (std::size_t row = 0; row < rows; ++row) sums[row] += table[low[row]];
    }
  }
}

}  // namespace

HWY_EXPORT(compare_floats);
HWY_EXPORT(compare_doubles);
HWY_EXPORT(mark_each_bin);
HWY_EXPORT(follow_recipes);
HWY_EXPORT(divide_leaves);

LeafDivision LeafDivision::of(std::size_t low, std::size_t middle, std::size_t high, std::size_t test_set) {
  constexpr std::size_t words = sizeof(RowSet) / sizeof(std::uint64_t);
  return {.test = static_cast<std::uint32_t>(test_set * words),
          .low = static_cast<std::uint16_t>(low * words),
          .middle = static_cast<std::uint16_t>(middle * words),
          .high = static_cast<std::uint16_t>(high * words)};
}

void mark_bins(std::span<const std::uint32_t> bins, std::uint32_t missing_bin, bool missing_is_high,
               RowSet* sets) {
  HWY_DYNAMIC_DISPATCH(mark_each_bin)(bins, missing_bin, missing_is_high, sets);
}

void mark_above(const float* values, std::span<const float> thresholds, bool missing_is_high, RowSet* sets) {
  HWY_DYNAMIC_DISPATCH(compare_floats)(values, thresholds, missing_is_high, sets);
}

void mark_above(const double* values, std::span<const double> thresholds, bool missing_is_high,
                RowSet* sets) {
  HWY_DYNAMIC_DISPATCH(compare_doubles)(values, thresholds, missing_is_high, sets);
}

void combine_sets(std::span<const std::uint32_t> recipes, const RowSet* sets, RowSet* out) {
  HWY_DYNAMIC_DISPATCH(follow_recipes)(recipes, sets, out);
}

void find_leaf_codes(std::span<const LeafDivision> tree, const RowSet* sets, RowSet* later,
                     LeafCodes& codes) {
  HWY_DYNAMIC_DISPATCH(divide_leaves)(tree, sets, later, codes);
}

void add_coded_leaves(std::span<const CodedLeaves<float>> trees, const LeafCodes* codes, std::size_t rows,
                      float* sums) {
  add_by_loads(trees, codes, rows, sums);
}

void add_coded_leaves(std::span<const CodedLeaves<double>> trees, const LeafCodes* codes, std::size_t rows,
                      double* sums) {
  add_by_loads(trees, codes, rows, sums);
}

}  // namespace modelkeep::kernels
#endif
