#pragma once

#include <cstddef>
#include <optional>

#include "core/lazy.h"
#include "models/classical/point_index.h"
#include "models/classical/screening.h"

namespace modelkeep {

/// The screen (see screening.h) for the nearest of some points, by Euclidean distance.
class NearestScreen {
 public:
  /// `index` must outlive this.
  explicit NearestScreen(const PointIndex& index) : index_(&index) {}

  /// Whether screening dense rows is faster than searching `index` for them.
  [[nodiscard]] static bool suits(const PointIndex& index);

  /// Writes the number of each row's nearest point, or Screening::undecided.
  void operator()(const RowBlock& block, std::size_t* out) const;

 private:
  struct Prepared {
    CenteredPoints points;
    kernels::PackedMatrix<float> packed;
  };
  [[nodiscard]] std::optional<Prepared> prepare() const;
  void screen_sparse(const SparseBlock& rows, std::size_t* out) const;

  const PointIndex* index_;
  Lazy<std::optional<Prepared>> prepared_;
};

}  // namespace modelkeep
