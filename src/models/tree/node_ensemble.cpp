#include "models/tree/node_ensemble.h"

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
  // Preparing any other engine takes about as long as the plain one needs for this many rows.
  constexpr std::size_t unprepared_rows = 64;
  if (rows_seen_.load(std::memory_order_relaxed) <= unprepared_rows &&
      rows_seen_.fetch_add(rows, std::memory_order_relaxed) + rows <= unprepared_rows)
    return nodes_.category_values.empty() ? EngineKind::plain : EngineKind::walk;
  return grouping().choice.for_rows(rows);
}

const TreeEngine& NodeEnsemble::engine_of(EngineKind kind) const {
  return *engines_.at(static_cast<std::size_t>(kind)).get([&] {
    switch (kind) {
      case EngineKind::plain: return make_plain_engine(nodes_, leaves_);
      case EngineKind::row: return make_row_engine(nodes_, leaves_, grouping().groups.value());
      case EngineKind::bits: return make_bit_engine(nodes_, leaves_, grouping().groups.value());
      case EngineKind::walk: break;
    }
    return make_walk_engine(nodes_, leaves_);
  });
}

}  // namespace modelkeep
