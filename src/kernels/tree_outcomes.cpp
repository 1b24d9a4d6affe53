#include "kernels/tree_outcomes.h"

#include <algorithm>
#include <array>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/tree_outcomes.cpp"
#include <hwy/foreach_target.h>  // must come before highway.h
//
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace modelkeep::kernels::HWY_NAMESPACE {

void spread_bits(std::span<const std::uint8_t> bits, std::uint8_t* outcomes) {
#if HWY_TARGET == HWY_SCALAR
  for (std::size_t i = 0; i < 8 * bits.size(); ++i) outcomes[i] = (bits[i / 8] >> (i % 8)) & 1U;
#else
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::CappedTag<std::uint8_t, 8 * outcome_slack> d;
  for (std::size_t byte = 0; byte < bits.size(); byte += hn::Lanes(d) / 8)
    hn::StoreU(hn::IfThenElseZero(hn::LoadMaskBits(d, &bits[byte]), hn::Set(d, 1)), d, outcomes + 8 * byte);
#endif
}

}  // namespace modelkeep::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace modelkeep::kernels {
namespace {

// As many walks as fit in the registers of x86-64.
constexpr std::size_t walks_together = 10;
constexpr std::size_t later_steps = 3;

/// Advances `count` walks, rounded up to a whole group, from the positions `from` to the positions `to`.
[[gnu::noinline]] void advance_walks(const OutcomeNode* nodes, const std::uint8_t* outcomes,
                                     std::size_t steps, const std::uint32_t* from, std::size_t count,
                                     std::uint32_t* to) {
  for (std::size_t first = 0; first < count; first += walks_together) {
    std::array<std::size_t, walks_together> at;
#pragma GCC unroll 16
    for (std::size_t i = 0; i < walks_together; ++i) at[i] = from[first + i];
    for (std::size_t step = steps; step != 0; --step) {
#pragma GCC unroll 16
      for (std::size_t& position : at)
        position += nodes[position].skip + std::size_t{outcomes[nodes[position].test]};
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < walks_together; ++i) to[first + i] = static_cast<std::uint32_t>(at[i]);
  }
}

}  // namespace

HWY_EXPORT(spread_bits);

void spread_outcomes(std::span<const std::uint8_t> bits, std::uint8_t* outcomes) {
  HWY_DYNAMIC_DISPATCH(spread_bits)(bits, outcomes);
}

std::size_t outcome_scratch(std::size_t trees) { return 3 * (trees + walks_together); }

void follow_outcomes(const OutcomeForest& forest, const std::uint8_t* outcomes, std::uint32_t* scratch) {
  const OutcomeNode* const nodes = forest.nodes.data();
  const std::size_t trees = forest.roots.size();
  std::uint32_t* const ends = scratch;
  // The walks that have not ended: where each is, and which tree it belongs to.
  std::uint32_t* const positions = ends + trees + walks_together;
  std::uint32_t* const owners = positions + trees + walks_together;

  // The spare walks of a last group start from node 0, and nothing uses where they end.
  std::fill_n(std::ranges::copy(forest.roots, ends).out, walks_together, 0);
  advance_walks(nodes, outcomes, forest.first_steps, ends, trees, ends);
  if (forest.first_steps >= forest.depth) return;

  std::size_t moving = 0;
  const auto keep_if_moving = [&](std::uint32_t tree, std::uint32_t position) {
    positions[moving] = position;
    owners[moving] = tree;
    moving += nodes[position].skip != 0 ? 1 : 0;
  };
  for (std::uint32_t tree = 0; tree < trees; ++tree) keep_if_moving(tree, ends[tree]);
  while (moving != 0) {
    const std::size_t count = std::exchange(moving, 0);
    std::fill_n(positions + count, walks_together, 0);
    advance_walks(nodes, outcomes, later_steps, positions, count, positions);
    for (std::size_t i = 0; i < count; ++i) {
      ends[owners[i]] = positions[i];
      keep_if_moving(owners[i], positions[i]);
    }
  }
}

}  // namespace modelkeep::kernels
#endif
