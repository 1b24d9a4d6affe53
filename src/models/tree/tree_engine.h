#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/fields.h"
#include "models/classical/blocks.h"
#include "models/column_choice.h"

// The seam between what a tree model means and how it is run. An Ensemble is one way of storing trees. It
// checks its fields, and hands out a TreeEngine: the same trees, laid out for one kernel. Everything after
// the sum of the leaves, such as the baseline, the link and the labels, belongs to the kinds.
namespace modelkeep {

class TreeEngine {
 public:
  TreeEngine() = default;
  TreeEngine(const TreeEngine&) = delete;
  TreeEngine& operator=(const TreeEngine&) = delete;
  virtual ~TreeEngine() = default;

  /// The blocks that `add` wants, and the values that they may hold.
  [[nodiscard]] virtual BlockPlan plan() const = 0;
  /// The same, suited to a batch of `rows` rows, which is at least 1.
  [[nodiscard]] virtual BlockPlan plan_for(std::size_t /*rows*/) const { return plan(); }

  /// Adds to `sums`, which is [rows, outputs] and holds where each sum starts, the leaf that each row reaches
  /// in each tree. Trees are added one at a time in their stored order, so that every engine gives the same
  /// bits for a row, whatever batch it is in. Several threads may call this at once.
  virtual void add(const RowBlock& block, double* sums) const = 0;
};

struct EnsembleShape {
  std::size_t features = 0;
  std::size_t trees = 0;  ///< All that are stored, whether or not they are used.
  /// The number of sums for a row, if answers have an axis for them. Otherwise there is one sum.
  std::optional<std::size_t> output_axis = {};
  bool float32_sums = false;  ///< Whether the leaves, and every addition, are rounded to float32.

  [[nodiscard]] std::size_t outputs() const { return output_axis.value_or(1); }
};

struct NarrowedEnsemble;

class Ensemble {
 public:
  Ensemble() = default;
  Ensemble(const Ensemble&) = delete;
  Ensemble& operator=(const Ensemble&) = delete;
  virtual ~Ensemble() = default;

  [[nodiscard]] virtual EnsembleShape shape() const = 0;

  /// The engine for a batch of `rows` rows. It is built on first use, and lives as long as the ensemble.
  [[nodiscard]] virtual const TreeEngine& engine(std::size_t rows) const = 0;
  /// An engine that takes sparse rows, or null if those are better spelled out for `engine`.
  [[nodiscard]] virtual const TreeEngine* sparse_engine(bool /*absent_is_missing*/) const { return nullptr; }
  /// Built on first use, like an engine.
  [[nodiscard]] virtual const NarrowedEnsemble& narrowed() const = 0;
};

/// The same trees over only the features that they read, which are numbered from 0 in their old order.
struct NarrowedEnsemble {
  /// `read` lists the features wherever the trees name one, among `width`. It may have -1 for none.
  NarrowedEnsemble(std::vector<std::int32_t> read, std::size_t width);

  ColumnChoice features;
  /// The new number for each item of `read`.
  std::vector<std::int32_t> renumbered;
  /// The caller makes this, and it may point into `renumbered`.
  std::unique_ptr<Ensemble> ensemble;
};

}  // namespace modelkeep
