#pragma once

#include <cstdint>
#include <vector>

#include "core/lazy.h"
#include "kernels/distances.h"
#include "models/classical/blocks.h"
#include "models/classical/learned.h"

namespace modelkeep {

/// The fields `kernel`, `gamma`, `degree` and `coef0`.
struct KernelFunction {
  enum class Type : std::uint8_t { linear, polynomial, rbf, sigmoid, cosine };

  KernelFunction(Fields& fields, bool fitted);

  Type type;
  double gamma;
  unsigned degree;
  double coef0;
};

/// Maps a row to its kernel value with each of some points, which outlive this.
class KernelMap {
 public:
  KernelMap(const KernelFunction& function, StoredMatrix points) : function_(function), points_(points) {}

  [[nodiscard]] const KernelFunction& function() const { return function_; }
  [[nodiscard]] std::size_t features() const { return points_.columns; }
  [[nodiscard]] std::size_t points() const { return points_.rows; }
  [[nodiscard]] BlockPlan plan() const {
    return {.work = points() * (features() + 16), .scratch = points(), .max_rows = 48};
  }

  /// Dense [rows, points].
  [[nodiscard]] Scratch<double> evaluate(const RowBlock& block) const;

 private:
  struct Prepared {
    kernels::Points packed;
    std::vector<double> lengths;  ///< For the cosine kernel.
  };
  [[nodiscard]] Prepared prepare() const;

  KernelFunction function_;
  StoredMatrix points_;
  Lazy<Prepared> prepared_;
};

}  // namespace modelkeep
