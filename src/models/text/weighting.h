#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "core/fields.h"
#include "models/sparse_block.h"
#include "models/text/term_counts.h"

namespace modelkeep::text {

/// Turns counts into TF-IDF weights. It takes each step in the order and the dtype that the source does, so
/// that a tree which follows sees the same bits.
class Weighting {
 public:
  /// Reads `sublinear`, `idf` and `norm`, for rows of `width` columns.
  Weighting(Fields& fields, std::size_t width);

  /// Weights `row`, and adds it to `out`. `dtype` is f32 or f64. Throws InvalidCell, with the row `number`,
  /// for a count whose weight is not finite.
  void add_row(TermRow& row, DType dtype, std::size_t number, SparseBuilder& out) const;

 private:
  enum class Norm : std::uint8_t { none, l1, l2 };

  template <class Float>
  void add_as(TermRow& row, std::size_t number, SparseBuilder& out) const;

  bool sublinear_;
  /// Null if the terms all weigh the same.
  const double* idf_;
  Norm norm_;
};

}  // namespace modelkeep::text
