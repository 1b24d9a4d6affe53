#include "models/tree/ensemble.h"

#include <algorithm>
#include <cmath>

namespace modelkeep {
namespace {

constexpr std::size_t trees_at_once = 16;

/// `Width` is the number of values in a leaf, fixed at compile time for the common cases. 0 stands for any.
template <std::size_t Width>
void add_values(const LeafValues& leaves, std::span<const std::uint32_t> reached, double* out) {
  const std::size_t width = Width == 0 ? leaves.width : Width;
  for (const std::uint32_t leaf : reached) {
    for (std::size_t j = 0; j < width; ++j) out[j] += leaves.values[leaf * width + j];
    out += leaves.outputs;
  }
}

void add_tree(const LeafValues& leaves, std::size_t tree, std::span<const std::uint32_t> reached,
              double* out) {
  if (!leaves.tree_outputs.empty()) out += leaves.tree_outputs[tree];
  switch (leaves.width) {
    case 1: return add_values<1>(leaves, reached, out);
    case 2: return add_values<2>(leaves, reached, out);
    case 3: return add_values<3>(leaves, reached, out);
    default: return add_values<0>(leaves, reached, out);
  }
}

}  // namespace

BlockPlan Ensemble::plan() const {
  AcceptedValues accepted{.missing = !nodes_.missing_left.empty()};
  if (nodes_.settings.float32_inputs) accepted.bound = float32_overflow;
  if (nodes_.settings.allow_infinite) accepted.bound.reset();
  // With small trees, a small block keeps the rows in the first-level cache. Large trees come from slower
  // memory on every pass, so a large block spreads that cost over many rows.
  const bool large = nodes_.roots.size() > 1 && nodes_.size() > 1024 * nodes_.roots.size();
  return {.work = 128 * nodes_.roots.size(),
          .scratch = trees_at_once / 2,
          .max_rows = large ? 2048U : 96U,
          .accepted = accepted};
}

Scratch<double> Ensemble::with_category_keys(const RowBlock& block,
                                             std::span<const std::int32_t> features) const {
  Scratch<double> extended(block.count * (block.stride + features.size()));
  double* to = extended.data();
  for (std::size_t i = 0; i < block.count; ++i) {
    to = std::ranges::copy(block.row(i), to).out;
    for (const std::int32_t feature : features) {
      const double value = block.row(i)[static_cast<std::size_t>(feature)];
      *to++ = nodes_.category_key(
          std::round((nodes_.settings.float32_inputs ? round_to_float32(value) : value) * 1e6) / 1e6);
    }
  }
  return extended;
}

void Ensemble::add_leaves(const RowBlock& block, const LeafValues& leaves, double* out) const {
  const WalkableTrees& walkable = walkable_.get([this] { return build_walk(nodes_); });
  kernels::StridedRows<double> rows = block;
  std::optional<Scratch<double>> extended;
  if (!walkable.rounded_features.empty()) {
    extended = with_category_keys(block, walkable.rounded_features);
    rows = {extended->data(), block.count, block.stride + walkable.rounded_features.size()};
  }
  const std::span all_trees(walkable.forest.trees);
  const Scratch<std::uint32_t> reached(std::min(all_trees.size(), trees_at_once) * block.count);
  for (std::size_t first = 0; first < all_trees.size(); first += trees_at_once) {
    const auto trees = all_trees.subspan(first, std::min(trees_at_once, all_trees.size() - first));
    kernels::find_leaves(walkable.forest, trees, rows, block.has_missing, reached.data());
    for (std::size_t t = 0; t < trees.size(); ++t)
      add_tree(leaves, first + t, {&reached[t * block.count], block.count}, out);
  }
}

}  // namespace modelkeep
