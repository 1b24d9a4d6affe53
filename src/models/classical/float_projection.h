#pragma once

#include <span>
#include <vector>

#include "core/lazy.h"
#include "models/classical/blocks.h"
#include "models/classical/learned.h"

namespace modelkeep {

/// Projects rows onto directions at right angles to each other, as PCA does, but in float. That is twice as
/// fast as LinearMap, and is what the source does when its rows and its weights are both float32. The results
/// are widened to f64, and are within about 1e-6 of the length of the centred row.
class FloatProjection {
 public:
  /// `directions` has a row for each output. `center` may be empty. Both must outlive this.
  explicit FloatProjection(StoredMatrix directions, std::span<const double> center = {})
      : directions_(directions), center_(center) {}

  /// Whether to use this for the rows that `context` describes. They must be f32, and the model must have
  /// been fitted in f32. A step of a pipeline stays in f64, since trees or bins after it could turn a
  /// rounding error into another answer.
  [[nodiscard]] bool suits(const BlockContext& context) const;

  [[nodiscard]] BlockPlan plan() const;
  /// Writes the same bits for a row in any layout. A row that overflows in float goes to `in_doubles`.
  void apply(const RowBlock& block, double* out, BlockFunction in_doubles) const;

 private:
  struct Floats {
    kernels::PackedMatrix<float> directions;
    std::vector<float> center;
  };
  [[nodiscard]] bool was_fitted_in_floats() const;
  [[nodiscard]] Floats narrow() const;

  StoredMatrix directions_;
  std::span<const double> center_;
  Lazy<bool> is_usable_;
  Lazy<Floats> floats_;
};

}  // namespace modelkeep
