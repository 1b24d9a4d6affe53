#pragma once

#include <array>
#include <memory>

#include "core/lazy.h"
#include "models/tree/node_engines.h"

namespace modelkeep {

/// Trees of any shape, stored as TreeNodes.
class NodeEnsemble final : public Ensemble {
 public:
  /// Builds a tree kind's `learned` list (see Fittable): the fields of the nodes, followed by `names`.
  template <class... Names>
  static constexpr auto learned_with(Names... names) {
    return std::array{
        "feature_count", "roots",        "feature",          "threshold",       "left",
        "right",         "missing_left", "category_offsets", "category_values", "category_children",
        names...};
  }

  explicit NodeEnsemble(Fields& fields) : nodes_(fields), leaves_(TreeLeaves::read(fields, nodes_)) {}
  NodeEnsemble(const TreeNodes& nodes, const TreeLeaves& leaves) : nodes_(nodes), leaves_(leaves) {}

  [[nodiscard]] EnsembleShape shape() const override {
    return {.features = nodes_.feature_count,
            .trees = nodes_.roots.size(),
            .output_axis = leaves_.output_axis,
            .float32_sums = leaves_.float32_sums};
  }
  [[nodiscard]] const TreeEngine& engine(std::size_t /*rows*/) const override {
    return *walk_.get([this] { return make_walk_engine(nodes_, leaves_); });
  }

 private:
  TreeNodes nodes_;
  TreeLeaves leaves_;
  Lazy<std::unique_ptr<TreeEngine>> walk_;
};

}  // namespace modelkeep
