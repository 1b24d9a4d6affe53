#include <algorithm>
#include <array>
#include <utility>

#include "core/parallel.h"
#include "core/sizes.h"
#include "core/work_scope.h"
#include "models/tree/compact_builder.h"
#include "models/tree/node_engines.h"

namespace modelkeep {
namespace {

using kernels::CompactWalks;

class CompactEngine final : public TreeEngine {
 public:
  CompactEngine(const TreeNodes& nodes, const TreeLeaves& leaves, CompactForest forest)
      : nodes_(nodes), leaves_(leaves), forest_(std::move(forest)) {
    for (const CompactTree& tree : forest_.trees) mean_nodes_ += tree.size();
    mean_nodes_ /= forest_.trees.size();
  }

  [[nodiscard]] BlockPlan plan() const override {
    return {.work = 128 * leaves_.trees,
            .max_rows = 4 * CompactWalks::group_rows,
            .accepted = nodes_.accepted_values(),
            .takes_float32 = true};
  }

  /// Large trees come from main memory once for each block, so their blocks are as large as may be.
  [[nodiscard]] BlockPlan plan_for(std::size_t rows) const override {
    BlockPlan large = plan();
    constexpr std::size_t block_bytes = std::size_t{4} << 20U;
    const std::size_t row_bytes =
        (nodes_.feature_count * sizeof(float)) + (leaves_.outputs() * sizeof(double));
    const std::size_t most = std::min(block_bytes / row_bytes, mean_nodes_);
    if (most <= large.max_rows) return large;
    // Each thread gets the same number of blocks.
    const std::size_t threads = thread_count();
    large.max_rows = large.tile =
        std::max<std::size_t>(ceil_div(rows, threads * ceil_div(rows, threads * most)), 16);
    return large;
  }

  void add(const RowBlock& block, double* sums) const override {
    CompactWalks walks = block.floats != nullptr ? CompactWalks(block.float_rows(), block.has_missing)
                                                 : CompactWalks(block, block.has_missing);
    const std::size_t groups = ceil_div(block.count, CompactWalks::group_rows);
    std::array<std::uint32_t, CompactWalks::group_rows> reached{};
    for (std::size_t tree = 0; tree < forest_.trees.size(); ++tree) {
      if (groups > 4) check_cancelled();
      // A share of the next tree is fetched with each group. A row reads only a few lines that others do not.
      auto upcoming = std::as_bytes(forest_.trees[(tree + 1) % forest_.trees.size()]);
      upcoming = upcoming.first(std::min(upcoming.size(), 128 * block.count));
      const std::size_t share = upcoming.size() / groups;
      for (std::size_t group = 0; group < groups; ++group) {
        const std::size_t first = group * CompactWalks::group_rows;
        const RowBlock part = part_of(block, first, std::min(CompactWalks::group_rows, block.count - first));
        walks.find_leaves(forest_.trees[tree].data(), first, part.count, reached.data(),
                          upcoming.subspan(group * share, share));
        leaves_.add(tree, reached.data(), part, sums + (first * leaves_.outputs()));
      }
    }
  }

 private:
  const TreeNodes& nodes_;
  const TreeLeaves& leaves_;
  CompactForest forest_;
  std::size_t mean_nodes_ = 0;
};

}  // namespace

std::unique_ptr<TreeEngine> make_compact_engine(const TreeNodes& nodes, const TreeLeaves& leaves) {
  std::optional<CompactForest> forest = build_compact(nodes, leaves);
  return forest ? std::make_unique<CompactEngine>(nodes, leaves, std::move(*forest)) : nullptr;
}

}  // namespace modelkeep
