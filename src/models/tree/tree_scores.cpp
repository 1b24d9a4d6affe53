#include "models/tree/tree_scores.h"

#include <algorithm>
#include <utility>

#include "kernels/row_math.h"
#include "models/classical/learned.h"

namespace modelkeep {

bool TreeScores::read_summed(Fields& fields) { return fields.choice("aggregation", {"mean", "sum"}, 0) == 1; }

TreeScores::TreeScores(Fields& fields, std::unique_ptr<Ensemble> ensemble)
    : ensemble_(std::move(ensemble)), shape_(ensemble_->shape()), summed_(read_summed(fields)) {
  for (const std::string_view name : {"baseline", "tree_outputs"}) {
    if (!summed_ && fields.has(name)) fields.fail(name, "applies only where aggregation is \"sum\"");
  }
  baseline_ = optional_finite(fields, "baseline", {shape_.outputs()});
}

void TreeScores::compute(const TreeEngine& engine, const RowBlock& block, double* out) const {
  const std::size_t width = shape_.outputs();
  if (baseline_ == nullptr) std::fill_n(out, block.count * width, 0);
  for (std::size_t i = 0; i < block.count && baseline_ != nullptr; ++i)
    std::copy_n(baseline_, width, out + i * width);
  engine.add(block, out);
  if (!summed_ && shape_.trees > 1)
    kernels::divide(out, block.count * width, static_cast<double>(shape_.trees), out);
}

}  // namespace modelkeep
