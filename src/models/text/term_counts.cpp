#include "models/text/term_counts.h"

#include <algorithm>

namespace modelkeep::text {

void TermCounts::move_to_totals() {
  totals_.resize(2 * width_);
  for (const std::uint32_t occurrence : listed_) ++totals_[occurrence];
  listed_.clear();
}

void TermCounts::finish(TermRow& row) {
  row.columns.clear();
  row.values.clear();
  const auto count = [&row](std::uint32_t occurrence, double times) {
    const double value = occurrence % 2 == 0 ? times : -times;
    if (!row.columns.empty() && row.columns.back() == occurrence / 2) {
      row.values.back() += value;
    } else {
      row.columns.push_back(occurrence / 2);
      row.values.push_back(value);
    }
  };
  if (totals_.empty()) {
    std::ranges::sort(listed_);
    for (const std::uint32_t occurrence : listed_) count(occurrence, 1);
    listed_.clear();
    return;
  }
  move_to_totals();
  for (std::uint32_t occurrence = 0; occurrence < totals_.size(); ++occurrence) {
    if (totals_[occurrence] > 0) count(occurrence, static_cast<double>(totals_[occurrence]));
  }
  totals_.clear();
}

}  // namespace modelkeep::text
