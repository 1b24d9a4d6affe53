#include "models/tree/batch_engine.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "core/buffer.h"
#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

template <class T>
Tensor with_zeros_missing(const TensorView& rows) {
  TensorBuffer<T> copy(rows.shape());
  std::ranges::replace_copy_if(rows.values<T>(), copy.data(), is_absent_entry,
                               std::numeric_limits<T>::quiet_NaN());
  return std::move(copy).finish();
}

/// For trees that take absent entries as missing, but do not say where a missing value goes.
void refuse_absent_entries(const SparseBlock& rows) {
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    const SparseRow entries = rows.row(row);
    std::size_t column = 0;
    while (column < entries.size() && entries.columns[column] == column &&
           !is_absent_entry(entries.values[column]))
      ++column;
    if (column < rows.width())
      throw InvalidCell(expected_found("a finite number", "a missing value"), row, column);
  }
}

}  // namespace

BatchEngine::BatchEngine(const Ensemble& ensemble, const Block& rows, bool absent_is_missing)
    : given_(&rows), absent_(absent_is_missing ? std::numeric_limits<double>::quiet_NaN() : 0) {
  if (rows.rows() == 0) return;
  if (const Tensor* dense = rows.dense()) {
    engine_ = &ensemble.engine(rows.rows());
    if (!absent_is_missing) return;
    replaced_ =
        dense->dtype() == DType::f32 ? with_zeros_missing<float>(*dense) : with_zeros_missing<double>(*dense);
    return;
  }
  const NarrowedEnsemble& narrowed = ensemble.narrowed();
  features_ = &narrowed.features;
  engine_ = narrowed.ensemble->sparse_engine(absent_is_missing);
  follows_entries_ = engine_ != nullptr;
  if (!follows_entries_) engine_ = &narrowed.ensemble->engine(rows.rows());
  if (absent_is_missing && !engine_->plan().accepted.missing) refuse_absent_entries(*rows.sparse());
}

BlockPlan BatchEngine::plan() const {
  if (engine_ == nullptr) return {.takes_sparse = true};
  BlockPlan plan = engine_->plan_for(given_->rows());
  if (features_ == nullptr || follows_entries_) return plan;
  plan.takes_sparse = true;
  plan.scratch += features_->size();
  plan.work += features_->size();
  return plan;
}

void BatchEngine::add(const RowBlock& block, double* sums) const {
  if (features_ == nullptr) return engine_->add(block, sums);
  const SparseBlock taken = features_->take(*block.sparse);
  RowBlock narrow = block;
  narrow.stride = taken.width();
  narrow.has_missing = block.has_missing || std::isnan(absent_);
  narrow.sparse = &taken;
  if (follows_entries_) return engine_->add(narrow, sums);

  std::vector<double> cells(block.count * taken.width(), absent_);
  for (std::size_t row = 0; row < block.count; ++row) {
    const SparseRow entries = taken.row(row);
    for (std::size_t i = 0; i < entries.size(); ++i) {
      if (!is_absent_entry(entries.values[i]))
        cells[(row * taken.width()) + entries.columns[i]] = entries.values[i];
    }
  }
  narrow.values = cells.data();
  narrow.sparse = nullptr;
  engine_->add(narrow, sums);
}

}  // namespace modelkeep
