#include "kernels/tree_outcomes.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tree_outcomes.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

#include "kernels/threshold_search-inl.h"

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE void spread_bits(const std::uint8_t* bits, std::size_t bytes, std::uint8_t* outcomes) {
#if HWY_TARGET == HWY_SCALAR
  for (std::size_t i = 0; i < 8 * bytes; ++i) outcomes[i] = (bits[i / 8] >> (i % 8)) & 1U;
#else
  const hn::CappedTag<std::uint8_t, 8 * OutcomeTable::slack> d;
  for (std::size_t byte = 0; byte < bytes; byte += hn::Lanes(d) / 8)
    hn::StoreU(hn::IfThenElseZero(hn::LoadMaskBits(d, bits + byte), hn::Set(d, 1)), d, outcomes + 8 * byte);
#endif
}

template <class T>
HWY_INLINE void spread_lines(std::span<const OutcomeTable> tables, const T* row, std::uint8_t* outcomes) {
  // Several searches come before their lines are used, so that the waits for memory overlap.
  std::array<const std::uint8_t*, 32> lines;
  for (std::size_t first = 0; first < tables.size(); first += lines.size()) {
    const std::size_t count = std::min(lines.size(), tables.size() - first);
    for (std::size_t i = 0; i < count; ++i) {
      const auto& [feature, thresholds, line_bytes, start] = tables[first + i];
      lines[i] = start + line_bytes * find_bin<0>(thresholds->template tree<T>(), thresholds->missing_bin(),
                                                  row[feature]);
      __builtin_prefetch(lines[i]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      spread_bits(lines[i], tables[first + i].line_bytes, outcomes);
      outcomes += 8 * tables[first + i].line_bytes;
    }
  }
}

}  // namespace

void outcomes_of_floats(std::span<const OutcomeTable> tables, const float* row, std::uint8_t* outcomes) {
  spread_lines(tables, row, outcomes);
}

void outcomes_of_doubles(std::span<const OutcomeTable> tables, const double* row, std::uint8_t* outcomes) {
  spread_lines(tables, row, outcomes);
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {
namespace {

// As many walks as fit in the registers of x86-64.
constexpr std::size_t walks_together = 10;
constexpr std::size_t later_steps = 3;

/// Takes `steps` steps from each of the positions `from`, and passes where the i-th walk ends to `arrive`.
template <class Arrive>
[[gnu::always_inline]] inline void advance_walks(const OutcomeNode* nodes, const std::uint8_t* outcomes,
                                                 std::size_t steps, const std::uint32_t* from,
                                                 Arrive arrive) {
  std::array<const OutcomeNode*, walks_together> at;
#pragma GCC unroll 16
  for (std::size_t i = 0; i < walks_together; ++i) at[i] = nodes + from[i];
  for (; steps != 0; --steps) {
#pragma GCC unroll 16
    for (const OutcomeNode*& node : at) node += node->skip + std::size_t{outcomes[node->test]};
  }
#pragma GCC unroll 16
  for (std::size_t i = 0; i < walks_together; ++i) arrive(i, at[i]);
}

}  // namespace

HWY_EXPORT(outcomes_of_floats);
HWY_EXPORT(outcomes_of_doubles);

void find_outcomes(std::span<const OutcomeTable> tables, const float* row, std::uint8_t* outcomes) {
  HWY_DYNAMIC_DISPATCH(outcomes_of_floats)(tables, row, outcomes);
}

void find_outcomes(std::span<const OutcomeTable> tables, const double* row, std::uint8_t* outcomes) {
  HWY_DYNAMIC_DISPATCH(outcomes_of_doubles)(tables, row, outcomes);
}

std::size_t outcome_scratch(std::size_t trees) { return 3 * (trees + walks_together); }

void follow_outcomes(const OutcomeForest& forest, const std::uint8_t* outcomes, std::uint32_t* scratch) {
  const OutcomeNode* const nodes = forest.nodes.data();
  const std::size_t trees = forest.roots.size();
  std::uint32_t* const leaves = scratch;
  // The walks that have not ended: where each is, and which tree it belongs to.
  std::uint32_t* const positions = leaves + trees + walks_together;
  std::uint32_t* const owners = positions + trees + walks_together;

  // The spare walks of a last group start from node 0, and nothing uses where they end.
  std::fill_n(std::ranges::copy(forest.roots, positions).out, walks_together, 0);
  if (forest.first_steps >= forest.depth) {
    for (std::size_t first = 0; first < trees; first += walks_together) {
      advance_walks(nodes, outcomes, forest.depth, positions + first,
                    [&](std::size_t i, const OutcomeNode* node) { leaves[first + i] = node->test; });
    }
    return;
  }
  std::iota(owners, owners + trees, 0);
  for (std::size_t moving = trees, steps = forest.first_steps; moving != 0; steps = later_steps) {
    const std::size_t count = std::exchange(moving, 0);
    std::fill_n(positions + count, walks_together, 0);
    for (std::size_t first = 0; first < count; first += walks_together) {
      advance_walks(nodes, outcomes, steps, positions + first, [&](std::size_t i, const OutcomeNode* node) {
        positions[first + i] = static_cast<std::uint32_t>(node - nodes);
      });
    }
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint32_t tree = owners[i];
      const std::uint32_t position = positions[i];
      const OutcomeNode node = nodes[position];
      leaves[tree] = node.test;
      positions[moving] = position;
      owners[moving] = tree;
      moving += node.skip != 0 ? 1 : 0;
    }
  }
}

}  // namespace modelkeep::kernels
#endif
