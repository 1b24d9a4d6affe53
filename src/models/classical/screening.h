#pragma once

// Screening finds exact labels in about the time that rough ones would take. A "screen" estimates a row's
// scores quickly, most often in float, together with a bound on how wrong each may be. If every score within
// those bounds gives the same label, that is the label. Only the other rows, which are few, are worked out in
// double. So screening changes no answer, and it is free to depend on the batch and on the threads.

#include <atomic>
#include <cstddef>
#include <optional>
#include <vector>

#include "kernels/estimates.h"
#include "models/classical/blocks.h"
#include "models/classical/learned.h"

namespace modelkeep {

/// Serves one call, on all its threads. It stops using a screen that leaves too many of the call's rows open.
class Screening {
 public:
  /// What a screen writes for a row whose label it is not sure of, which includes any with NaN or infinity.
  static constexpr std::size_t undecided = kernels::no_clear_minimum;
  /// Writes a position among the labels for each row of a block.
  using Choose = FunctionRef<void(const RowBlock&, std::size_t*)>;

  /// The plan for the blocks that `choose` takes, from the one that `exact` would need alone.
  [[nodiscard]] static BlockPlan plan(BlockPlan exact);

  void choose(const RowBlock& block, std::size_t* out, Choose screen, Choose exact);

 private:
  /// Rises with each block that the screen helped with, and falls with each other.
  std::atomic<int> credit_ = 4;
};

/// The most that rounding to float changes a number, as a share of it.
inline constexpr double float_rounding = 0x1p-24;

/// A model's points, moved so that their mean is near zero. Distances are estimated from dot products, whose
/// errors grow with the squared lengths, so without that they would be useless for data far from zero.
struct CenteredPoints {
  /// Returns nothing if the points have so many features, or lie so far apart or so close together, that
  /// the bounds would have to allow for overflow or underflow.
  [[nodiscard]] static std::optional<CenteredPoints> of(const StoredMatrix& points);

  /// Packs `count` of the points from `first` on. The product of a centred row a with the point b is then
  /// scale * (a·b - |b|² / 2). Columns that give `padding` fill the matrix up for the kernels of estimates.h.
  [[nodiscard]] kernels::PackedMatrix<float> pack(std::size_t first, std::size_t count, double scale,
                                                  float padding) const;

  /// Such a product is within `error_share() * |scale| * (|a|² / 2 + largest_square)` of the true one. That
  /// is because its terms add up to at most |a||b| + |b|² / 2, and it is rounded once for each feature and a
  /// few times more. The rest of the share allows for rounding in |a|² itself, and in the exact path.
  [[nodiscard]] double error_share() const {
    return 1.02 * static_cast<double>(points.columns + 8) * float_rounding;
  }

  StoredMatrix points;
  std::vector<float> center;
  /// The largest squared length of a centred point.
  double largest_square = 0;
};

/// The rows of a dense block minus a centre, as floats.
class CenteredRows {
 public:
  CenteredRows(const RowBlock& block, const std::vector<float>& center, bool with_squares);

  [[nodiscard]] const kernels::StridedRows<float>& rows() const { return rows_; }
  /// Each row's squared length, if it was asked for. The caller may overwrite them.
  [[nodiscard]] float* squares() const { return memory_.data() + rows_.count * rows_.stride; }

 private:
  Scratch<float> memory_;
  kernels::StridedRows<float> rows_;
};

}  // namespace modelkeep
