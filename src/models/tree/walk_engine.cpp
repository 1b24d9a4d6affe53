#include <algorithm>
#include <cmath>

#include "models/tree/node_engines.h"
#include "models/tree/walk_builder.h"

namespace modelkeep {
namespace {

class WalkEngine final : public TreeEngine {
 public:
  WalkEngine(const TreeNodes& nodes, const TreeLeaves& leaves)
      : nodes_(nodes), leaves_(leaves), walkable_(build_walk(nodes)) {}

  [[nodiscard]] BlockPlan plan() const override {
    // With small trees, a small block keeps the rows in the first-level cache. Large trees come from slower
    // memory on every pass, so a large block spreads that cost over many rows.
    const bool large = leaves_.trees > 1 && !walkable_.forest.has_small_trees();
    return {.work = 128 * leaves_.trees,
            .scratch = trees_at_once / 2,
            .max_rows = large ? 2048U : 96U,
            .accepted = nodes_.accepted_values()};
  }

  void add(const RowBlock& block, double* sums) const override {
    kernels::StridedRows<double> rows = block;
    std::optional<Scratch<double>> extended;
    if (!walkable_.rounded_features.empty()) {
      extended = with_category_keys(block);
      rows = {extended->data(), block.count, block.stride + walkable_.rounded_features.size()};
    }
    const auto used = std::span(walkable_.forest.trees).first(leaves_.trees);
    const Scratch<std::uint32_t> reached(std::min(used.size(), trees_at_once) * block.count);
    for (std::size_t first = 0; first < used.size(); first += trees_at_once) {
      const auto trees = used.subspan(first, std::min(trees_at_once, used.size() - first));
      kernels::find_leaves(walkable_.forest, trees, rows, block.has_missing, reached.data());
      for (std::size_t t = 0; t < trees.size(); ++t)
        leaves_.add(first + t, &reached[t * block.count], block, sums);
    }
  }

 private:
  static constexpr std::size_t trees_at_once = 16;

  /// Copies the block, with an extra column for each of WalkableTrees::rounded_features.
  [[nodiscard]] Scratch<double> with_category_keys(const RowBlock& block) const {
    Scratch<double> extended(block.count * (block.stride + walkable_.rounded_features.size()));
    double* to = extended.data();
    for (std::size_t i = 0; i < block.count; ++i) {
      to = std::ranges::copy(block.row(i), to).out;
      for (const std::int32_t feature : walkable_.rounded_features) {
        const double value = block.row(i)[static_cast<std::size_t>(feature)];
        *to++ = nodes_.category_key(
            std::round((nodes_.settings.float32_inputs ? round_to_float32(value) : value) * 1e6) / 1e6);
      }
    }
    return extended;
  }

  const TreeNodes& nodes_;
  const TreeLeaves& leaves_;
  WalkableTrees walkable_;
};

}  // namespace

std::unique_ptr<TreeEngine> make_walk_engine(const TreeNodes& nodes, const TreeLeaves& leaves) {
  return std::make_unique<WalkEngine>(nodes, leaves);
}

}  // namespace modelkeep
