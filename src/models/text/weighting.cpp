#include "models/text/weighting.h"

#include <fmt/format.h>

#include <cmath>

#include "core/text.h"
#include "modelkeep/error.h"
#include "models/classical/learned.h"

namespace modelkeep::text {

Weighting::Weighting(Fields& fields, std::size_t width)
    : sublinear_(fields.flag("sublinear", false)),
      idf_(optional_finite(fields, "idf", {width})),
      norm_(static_cast<Norm>(fields.choice("norm", {"none", "l1", "l2"}, 0))) {}

void Weighting::add_row(TermRow& row, DType dtype, std::size_t number, SparseBuilder& out) const {
  if (dtype == DType::f32) return add_as<float>(row, number, out);
  add_as<double>(row, number, out);
}

template <class Float>
void Weighting::add_as(TermRow& row, std::size_t number, SparseBuilder& out) const {
  double sum = 0;
  for (std::size_t i = 0; i < row.values.size(); ++i) {
    auto weight = static_cast<Float>(row.values[i]);
    // Most counts are 1, which the logarithm would leave as they are.
    if (sublinear_ && weight != 1) weight = std::log(weight) + 1;
    if (idf_ != nullptr) weight = static_cast<Float>(weight * idf_[row.columns[i]]);
    if (!std::isfinite(weight)) {
      const double count = row.values[i];
      throw InvalidCell(
          expected_found(sublinear_ ? "a count above 0 with a finite weight" : "a count with a finite weight",
                         std::isnan(count) ? "a missing value" : fmt::format("{}", count)),
          number, row.columns[i]);
    }
    sum += norm_ == Norm::l2 ? weight * weight : std::abs(weight);
    row.values[i] = weight;
  }
  const double divisor = norm_ == Norm::none || sum == 0 ? 1 : norm_ == Norm::l2 ? std::sqrt(sum) : sum;
  for (std::size_t i = 0; i < row.values.size(); ++i)
    out.add(row.columns[i], as_stored_entry(static_cast<Float>(row.values[i] / divisor)));
  out.end_row();
}

}  // namespace modelkeep::text
