#pragma once

#include <optional>

#include "models/tree/tree_engine.h"

namespace modelkeep {

/// Runs an ensemble on one batch, whichever its layout. Of sparse rows it keeps only the features that the
/// trees read. If those are few it spells them out for an engine of dense rows, and otherwise it hands them
/// to an engine that follows the entries.
class BatchEngine final : public TreeEngine {
 public:
  /// With `absent_is_missing`, a cell of +0.0 counts as NaN.
  BatchEngine(const Ensemble& ensemble, const Block& rows, bool absent_is_missing = false);

  /// The rows to cut into blocks by `plan`.
  [[nodiscard]] const Block& rows() const { return replaced_ ? *replaced_ : *given_; }
  [[nodiscard]] BlockPlan plan() const override;
  void add(const RowBlock& block, double* sums) const override;

 private:
  const Block* given_;
  /// A copy of dense rows with NaN for each absent entry.
  std::optional<Block> replaced_;
  double absent_;
  /// Null if the rows are dense.
  const ColumnChoice* features_ = nullptr;
  /// Null if there are no rows.
  const TreeEngine* engine_ = nullptr;
  bool follows_entries_ = false;
};

}  // namespace modelkeep
