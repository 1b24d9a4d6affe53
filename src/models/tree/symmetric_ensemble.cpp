#include "models/tree/symmetric_ensemble.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "models/classical/learned.h"
#include "models/tree/rounds.h"

namespace modelkeep {

SymmetricEnsemble::SymmetricEnsemble(Fields& fields) {
  const auto depths = fields.tensor("depths", DType::i32, {any_extent}).values<std::int32_t>();
  if (depths.empty()) fields.refuse("depths", "at least one tree");
  std::size_t levels = 0;
  std::size_t leaves = 0;
  for (std::size_t tree = 0; tree < depths.size(); ++tree) {
    const auto depth = static_cast<std::size_t>(depths[tree]);
    if (depth > max_symmetric_depth)
      refuse_element(fields, "depths", tree, fmt::format("a depth from 0 to {}", max_symmetric_depth));
    levels += depth;
    leaves += std::size_t{1} << depth;
  }
  shape_ = {.features = fields.count("feature_count", 1, max_features),
            .trees = depths.size(),
            .output_axis = output_axis(fields, "leaf_values")};
  trees_.depths = depths.first(RoundsInUse(fields, depths.size()).trees);
  trees_.outputs = shape_.outputs();
  trees_.leaf_values =
      finite_tensor(fields, "leaf_values", with_output_axis(leaves, shape_.output_axis)).values<double>();
  read_levels(fields, levels);
}

void SymmetricEnsemble::read_levels(Fields& fields, std::size_t count) {
  trees_.features = fields.tensor("level_features", DType::i32, {count}).values<std::int32_t>();
  trees_.thresholds = fields.tensor("level_thresholds", DType::f32, {count}).values<float>();
  trees_.missing_left = fields.tensor("level_missing_left", DType::boolean, {count}).values<bool>();
  for (std::size_t level = 0; level < count; ++level) {
    if (static_cast<std::size_t>(trees_.features[level]) >= shape_.features)
      refuse_element(fields, "level_features", level,
                     fmt::format("a feature from 0 to {}", shape_.features - 1));
    if (std::isnan(trees_.thresholds[level])) refuse_element(fields, "level_thresholds", level, "a number");
  }
}

const NarrowedEnsemble& SymmetricEnsemble::narrowed() const {
  return narrowed_.get([this] {
    NarrowedEnsemble made({trees_.features.begin(), trees_.features.end()}, shape_.features);
    EnsembleShape shape = shape_;
    shape.features = made.features.size();
    SymmetricTrees trees = trees_;
    trees.features = made.renumbered;
    made.ensemble = std::make_unique<SymmetricEnsemble>(shape, trees);
    return made;
  });
}

}  // namespace modelkeep
