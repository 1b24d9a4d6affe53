#include <algorithm>
#include <cmath>

#include "models/tree/node_engines.h"

namespace modelkeep {
namespace {

class PlainEngine final : public TreeEngine {
 public:
  PlainEngine(const TreeNodes& nodes, const TreeLeaves& leaves)
      : nodes_(nodes), leaves_(leaves), leaf_numbers_(nodes.leaf_numbers()) {}

  [[nodiscard]] BlockPlan plan() const override {
    return {.work = 512 * leaves_.trees, .accepted = nodes_.accepted_values(), .takes_float32 = true};
  }

  void add(const RowBlock& block, double* sums) const override {
    const Scratch<std::uint32_t> reached(block.count);
    for (std::size_t tree = 0; tree < leaves_.trees; ++tree) {
      for (std::size_t row = 0; row < block.count; ++row) {
        auto node = static_cast<std::size_t>(nodes_.roots[tree]);
        while (!nodes_.is_leaf(node)) {
          const double input = block.at(row, static_cast<std::size_t>(nodes_.feature[node]));
          const bool left = goes_left(node, nodes_.settings.adjusted(input));
          node = static_cast<std::size_t>(left ? nodes_.left[node] : nodes_.right[node]);
        }
        reached[row] = leaf_numbers_[node];
      }
      leaves_.add(tree, reached.data(), block, sums);
    }
  }

 private:
  [[nodiscard]] bool goes_left(std::size_t node, double value) const {
    const SplitSettings& settings = nodes_.settings;
    if (std::isnan(value) || (value == 0 && !nodes_.zero_is_missing.empty() && nodes_.zero_is_missing[node]))
      return nodes_.missing_left[node];
    const auto codes = nodes_.set_of(node);
    if (!codes) return settings.strict ? value < nodes_.threshold[node] : value <= nodes_.threshold[node];
    const double code = settings.codes_toward_zero ? std::trunc(value) : std::floor(value);
    if (settings.outside_set_is_missing && (code < 0 || code >= set_extent(*codes)))
      return nodes_.missing_left[node];
    return !std::binary_search(codes->begin(), codes->end(), code);
  }

  const TreeNodes& nodes_;
  const TreeLeaves& leaves_;
  std::vector<std::uint32_t> leaf_numbers_;
};

}  // namespace

std::unique_ptr<TreeEngine> make_plain_engine(const TreeNodes& nodes, const TreeLeaves& leaves) {
  return std::make_unique<PlainEngine>(nodes, leaves);
}

}  // namespace modelkeep
