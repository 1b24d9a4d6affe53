#pragma once

#include <cstddef>

#include "core/fields.h"

namespace modelkeep {

/// The field `link_slope`, by which scores are multiplied on their way into a link or into probabilities.
[[nodiscard]] double read_link_slope(Fields& fields);

/// The function that turns a regressor's scores into its answers, as the field `link` names it.
class Link {
 public:
  explicit Link(Fields& fields);
  /// Validates the fields that the constructor reads, for an unfitted model.
  static void check_settings(Fields& fields) { [[maybe_unused]] const Link checked(fields); }

  /// Replaces `scores`, which is [rows, width], by the answers.
  void apply(double* scores, std::size_t rows, std::size_t width) const;

 private:
  void (*function_)(double*, std::size_t, std::size_t);
  double slope_;
};

}  // namespace modelkeep
