#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "core/lazy.h"
#include "models/tree/engine_choice.h"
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
  [[nodiscard]] const TreeEngine& engine(std::size_t rows) const override { return engine_of(choose(rows)); }
  [[nodiscard]] const TreeEngine* sparse_engine(bool absent_is_missing) const override;
  [[nodiscard]] const NarrowedEnsemble& narrowed() const override;

  /// The first few rows that a model is given go to an engine that needs no preparing, so that opening a file
  /// to answer one row is quick. As more come, it prepares more, and in the end picks whichever is quickest
  /// for a batch of `rows` rows.
  [[nodiscard]] EngineKind choose(std::size_t rows) const;
  /// `kind` must be one that can run these trees, except that the walk stands in for the compact engine.
  [[nodiscard]] const TreeEngine& engine_of(EngineKind kind) const;

 private:
  struct Grouping {
    std::optional<std::vector<TestGroup>> groups;
    EngineChoice choice;
  };
  [[nodiscard]] const Grouping& grouping() const;
  /// Null if that engine cannot run these trees.
  [[nodiscard]] const TreeEngine* find_engine(EngineKind kind) const;
  /// The better of the two engines that walk, for a batch of `rows` rows.
  [[nodiscard]] EngineKind walk_for(std::size_t rows) const;

  TreeNodes nodes_;
  TreeLeaves leaves_;
  mutable std::atomic<std::size_t> rows_seen_ = 0;
  Lazy<Grouping> grouping_;
  std::array<Lazy<std::unique_ptr<TreeEngine>>, 5> engines_;        ///< By EngineKind.
  std::array<Lazy<std::unique_ptr<TreeEngine>>, 2> chain_engines_;  ///< By `absent_is_missing`.
  Lazy<NarrowedEnsemble> narrowed_;
};

}  // namespace modelkeep
