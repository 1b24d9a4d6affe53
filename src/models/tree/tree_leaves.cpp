#include "models/tree/tree_leaves.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "models/classical/learned.h"
#include "models/tree/rounds.h"

namespace modelkeep {
namespace {

void read_tree_outputs(Fields& fields, std::size_t trees, TreeLeaves& leaves) {
  if (leaves.width != 1) fields.refuse("leaf_values", "one value for each leaf, as there are tree_outputs");
  const std::size_t outputs = finite_vector(fields, "baseline").size();
  if (outputs > 1) leaves.output_axis = outputs;
  leaves.tree_outputs = fields.tensor("tree_outputs", DType::i32, {trees}).values<std::int32_t>();
  for (std::size_t tree = 0; tree < trees; ++tree) {
    const std::int32_t output = leaves.tree_outputs[tree];
    if (output >= 0 && std::cmp_less(output, outputs)) continue;
    refuse_element(fields, "tree_outputs", tree, fmt::format("an output from 0 to {}", outputs - 1));
  }
}

/// `Width` is the number of values in a leaf, fixed at compile time for the common cases. 0 stands for any.
template <class Sum, std::size_t Width>
void add_values(const TreeLeaves& leaves, std::span<const std::uint32_t> reached, double* sums) {
  const std::size_t width = Width == 0 ? leaves.width : Width;
  const std::size_t outputs = leaves.outputs();
  for (const std::uint32_t leaf : reached) {
    for (std::size_t j = 0; j < width; ++j)
      sums[j] = static_cast<Sum>(sums[j]) + static_cast<Sum>(leaves.values[leaf * width + j]);
    sums += outputs;
  }
}

template <class Sum>
void add_values_as(const TreeLeaves& leaves, std::span<const std::uint32_t> reached, double* sums) {
  switch (leaves.width) {
    case 1: return add_values<Sum, 1>(leaves, reached, sums);
    case 2: return add_values<Sum, 2>(leaves, reached, sums);
    case 3: return add_values<Sum, 3>(leaves, reached, sums);
    default: return add_values<Sum, 0>(leaves, reached, sums);
  }
}

}  // namespace

LinearLeaves::LinearLeaves(Fields& fields, const TreeNodes& nodes)
    : settings(nodes.settings),
      intercepts(finite_vector(fields, "linear_intercepts", nodes.leaf_count).data()),
      features(fields.tensor("linear_features", DType::i32, {any_extent}).values<std::int32_t>()),
      offsets(read_offsets(fields, "linear_offsets", nodes.leaf_count, features.size())),
      weights(finite_vector(fields, "linear_weights", features.size()).data()) {
  for (std::size_t i = 0; i < features.size(); ++i) {
    if (features[i] < 0 || std::cmp_greater_equal(features[i], nodes.feature_count))
      refuse_element(fields, "linear_features", i, fmt::format("a feature below {}", nodes.feature_count));
  }
}

std::optional<double> LinearLeaves::value(std::size_t leaf, const RowBlock& block, std::size_t row) const {
  double sum = intercepts[leaf];
  for (auto i = static_cast<std::size_t>(offsets[leaf]); std::cmp_less(i, offsets[leaf + 1]); ++i) {
    const double input = settings.adjusted(block.at(row, static_cast<std::size_t>(features[i])));
    if (std::isnan(input)) return std::nullopt;
    sum += weights[i] * input;
  }
  return sum;
}

TreeLeaves TreeLeaves::read(Fields& fields, const TreeNodes& nodes) {
  TreeLeaves leaves{.trees = RoundsInUse(fields, nodes.roots.size()).trees,
                    .output_axis = modelkeep::output_axis(fields, "leaf_values")};
  const Shape shape = with_output_axis(nodes.leaf_count, leaves.output_axis);
  leaves.values = finite_tensor(fields, "leaf_values", shape).values<double>().data();
  leaves.width = leaves.outputs();
  if (fields.has("tree_outputs")) read_tree_outputs(fields, nodes.roots.size(), leaves);
  leaves.float32_sums = fields.choice("sum_precision", {"f64", "f32"}, 0) == 1;
  if (fields.has("linear_intercepts")) {
    if (leaves.width != 1) fields.fail("linear_intercepts", "applies only to leaves of one value");
    leaves.linear.emplace(fields, nodes);
  }
  return leaves;
}

void TreeLeaves::add(std::size_t tree, const std::uint32_t* reached, const RowBlock& block,
                     double* sums) const {
  sums += first_output(tree);
  if (!linear && float32_sums) return add_values_as<float>(*this, {reached, block.count}, sums);
  if (!linear) return add_values_as<double>(*this, {reached, block.count}, sums);
  for (std::size_t row = 0; row < block.count; ++row) {
    const double value = linear->value(reached[row], block, row).value_or(values[reached[row]]);
    double& sum = sums[row * outputs()];
    sum = float32_sums ? static_cast<float>(sum) + static_cast<float>(value) : sum + value;
  }
}

}  // namespace modelkeep
