#include "models/tree/tree_scores.h"

#include <algorithm>
#include <utility>

#include "kernels/row_math.h"
#include "models/classical/learned.h"
#include "models/tree/float32.h"
#include "models/tree/rounds.h"

namespace modelkeep {

bool TreeScores::read_summed(Fields& fields) { return fields.choice("aggregation", {"mean", "sum"}, 0) == 1; }

TreeScores::TreeScores(Fields& fields, std::unique_ptr<Ensemble> ensemble)
    : ensemble_(std::move(ensemble)),
      shape_(ensemble_->shape()),
      summed_(read_summed(fields)),
      baseline_(shape_.outputs()),
      baseline_last_(fields.flag("baseline_last", false)),
      scale_(fields.number("scale", Range::finite(), 1)) {
  for (const std::string_view name : {"baseline", "tree_outputs", "baseline_last", "scale", "sum_precision",
                                      "round_ends", "rounds", "average_rounds", "linear_intercepts"}) {
    if (!summed_ && fields.has(name)) fields.fail(name, "applies only where aggregation is \"sum\"");
  }
  if (scale_ != 1 && !baseline_last_) fields.fail("scale", "applies only with baseline_last");
  if (const double* stored = optional_finite(fields, "baseline", {shape_.outputs()}))
    std::copy_n(stored, baseline_.size(), baseline_.begin());
  if (shape_.float32_sums) std::ranges::transform(baseline_, baseline_.begin(), round_to_float32);
  if (fields.flag("average_rounds", false)) averaged_rounds_ = RoundsInUse(fields, shape_.trees).rounds;
}

void TreeScores::add_baseline_last(double* sums, std::size_t rows) const {
  for (std::size_t row = 0; row < rows; ++row) {
    for (const double baseline : baseline_) {
      // A sum of two floats that is rounded to a double first still ends at the nearest float.
      const double score = scale_ * *sums + baseline;
      *sums++ = shape_.float32_sums ? round_to_float32(score) : score;
    }
  }
}

void TreeScores::average_rounds(double* scores, std::size_t rows) const {
  if (averaged_rounds_ > 1)
    kernels::divide(scores, rows * shape_.outputs(), static_cast<double>(averaged_rounds_), scores);
}

void TreeScores::compute(const TreeEngine& engine, const RowBlock& block, double* out) const {
  const std::size_t width = shape_.outputs();
  if (baseline_last_ || width == 1) {
    std::fill_n(out, block.count * width, baseline_last_ ? 0 : baseline_[0]);
  } else {
    for (std::size_t i = 0; i < block.count; ++i) std::ranges::copy(baseline_, out + i * width);
  }
  engine.add(block, out);
  if (baseline_last_) add_baseline_last(out, block.count);
  if (!summed_ && shape_.trees > 1)
    kernels::divide(out, block.count * width, static_cast<double>(shape_.trees), out);
}

}  // namespace modelkeep
