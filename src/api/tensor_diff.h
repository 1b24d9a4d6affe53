#pragma once

#include <limits>
#include <optional>

#include "core/ties.h"
#include "formats/contents.h"
#include "io/leaves.h"
#include "modelkeep/diff.h"

namespace modelkeep {

/// Wide enough for every double and every 64-bit integer.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

/// How far apart two numbers are, or nothing if they agree within the options' tolerances.
[[nodiscard]] std::optional<Exact> disagreement(Exact first, Exact second, const DiffOptions& options);

/// Compares tensors of one Contents with those of another, a piece at a time, and reports progress through
/// the first's values. The arguments must outlive it.
class TensorComparer {
 public:
  TensorComparer(const Contents& first, const Contents& second, const DiffOptions& options);

  /// Takes a tensor of each outline. The result's `field` is left empty.
  [[nodiscard]] std::optional<Difference> compare(const Tensor& first, const Tensor& second);
  /// Call it last. It checks the tensors that were not compared, so that no damage goes unnoticed.
  void finish();

 private:
  [[nodiscard]] std::optional<Difference> compare_afresh(const Tensor& first, const Tensor& second);
  /// Calls `visit(left, right, start)` for each pair of pieces whose bytes differ.
  void for_unequal_pieces(const TensorRef& first, const TensorRef& second,
                          FunctionRef<void(const TensorView&, const TensorView&, std::size_t)> visit);

  const Contents& first_;
  const Contents& second_;
  const DiffOptions& options_;
  PieceReader first_pieces_;
  PieceReader second_pieces_;
  ElementProgress progress_;
  /// The results for large tensors. With ties, a small header could have one pair compared a million times.
  MapByData<MapByData<std::optional<Difference>>> known_;
};

}  // namespace modelkeep
