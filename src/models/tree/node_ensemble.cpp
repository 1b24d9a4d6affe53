#include "models/tree/node_ensemble.h"

#include <algorithm>
#include <limits>
#include <utility>

#include "models/tree/compact_builder.h"

namespace modelkeep {

const NodeEnsemble::Grouping& NodeEnsemble::grouping() const {
  return grouping_.get([this] {
    Grouping made;
    // Such trees would be refused anyway, but perhaps only after much work.
    if (nodes_.leaf_count > max_grouped_leaves * nodes_.roots.size()) return made;
    made.groups = group_tests(nodes_, leaves_);
    if (made.groups) made.choice = EngineChoice(*made.groups, leaves_);
    return made;
  });
}

EngineKind NodeEnsemble::choose(std::size_t rows) const {
  // Each step up is taken when the rows so far have cost about as much as preparing it will. The walk is no
  // step on the way for trees with categories, as it would be slow both to prepare and to run.
  constexpr std::size_t plain_rows = 64;
  const bool has_categories = !nodes_.set_nodes.empty() || !nodes_.category_values.empty();
  const std::size_t mean_leaves = nodes_.leaf_count / std::max<std::size_t>(nodes_.roots.size(), 1);
  const std::size_t ungrouped_rows = plain_rows + (has_categories ? 0 : 16 * mean_leaves);
  // Once past both steps the count is only read, so threads do not fight over it.
  if (rows_seen_.load(std::memory_order_relaxed) <= ungrouped_rows) {
    const std::size_t seen = rows_seen_.fetch_add(rows, std::memory_order_relaxed) + rows;
    if (seen <= plain_rows && nodes_.category_values.empty()) return EngineKind::plain;
    if (seen <= ungrouped_rows) return walk_for(rows);
  }
  return grouping().choice.for_rows(rows, walk_for(rows));
}

EngineKind NodeEnsemble::walk_for(std::size_t rows) const {
  // The compact engine first makes a key of every value, which a few shallow trees would not repay.
  const bool repays = rows >= 32 && 4 * leaves_.trees >= nodes_.feature_count &&
                      nodes_.leaf_count >= 256 * nodes_.roots.size();
  return repays && may_be_compact(nodes_) ? EngineKind::compact : EngineKind::walk;
}

const TreeEngine& NodeEnsemble::engine_of(EngineKind kind) const {
  const TreeEngine* engine = find_engine(kind);
  return engine != nullptr ? *engine : *find_engine(EngineKind::walk);
}

const TreeEngine* NodeEnsemble::find_engine(EngineKind kind) const {
  return engines_.at(static_cast<std::size_t>(kind))
      .get([&] {
        switch (kind) {
          case EngineKind::plain: return make_plain_engine(nodes_, leaves_);
          case EngineKind::row: return make_row_engine(nodes_, leaves_, grouping().groups.value());
          case EngineKind::bits: return make_bit_engine(nodes_, leaves_, grouping().groups.value());
          case EngineKind::compact: return make_compact_engine(nodes_, leaves_);
          case EngineKind::walk: break;
        }
        return make_walk_engine(nodes_, leaves_);
      })
      .get();
}

const TreeEngine* NodeEnsemble::sparse_engine(bool absent_is_missing) const {
  // The engines for dense rows spend a few cycles on each feature, and the chains some dozens on each tree.
  const std::size_t few_features = std::clamp<std::size_t>(8 * leaves_.trees, 32, 2048);
  if (nodes_.feature_count <= few_features || leaves_.linear || !nodes_.category_values.empty())
    return nullptr;
  const double absent = absent_is_missing ? std::numeric_limits<double>::quiet_NaN() : 0;
  return chain_engines_.at(absent_is_missing ? 1 : 0)
      .get([&] { return make_chain_engine(nodes_, leaves_, absent); })
      .get();
}

const NarrowedEnsemble& NodeEnsemble::narrowed() const {
  return narrowed_.get([this] {
    std::vector<std::int32_t> read(nodes_.feature.begin(), nodes_.feature.end());
    if (leaves_.linear)
      read.insert(read.end(), leaves_.linear->features.begin(), leaves_.linear->features.end());
    NarrowedEnsemble made(std::move(read), nodes_.feature_count);
    TreeNodes nodes = nodes_;
    nodes.feature_count = made.features.size();
    nodes.feature = std::span(made.renumbered).first(nodes_.size());
    TreeLeaves leaves = leaves_;
    if (leaves.linear) leaves.linear->features = std::span(made.renumbered).subspan(nodes_.size());
    made.ensemble = std::make_unique<NodeEnsemble>(nodes, leaves);
    return made;
  });
}

}  // namespace modelkeep
