#include "models/pipeline/count_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <utility>

#include "models/classical/learned.h"
#include "models/pipeline/step.h"

namespace modelkeep::pipeline {
namespace {

/// Statistics are worked out in advance if they take at most this many times the memory of keys and counts.
constexpr std::size_t max_stored_statistics = 4;

}  // namespace

CountTable::CountTable(Fields& fields) : keys_(&fields.tensor("keys", DType::u64, {any_extent})) {
  const auto keys = keys_->values<std::uint64_t>();
  if (!std::in_range<std::int32_t>(keys.size())) fields.refuse("keys", "fewer than 2^31 keys");
  if (const auto pair = std::ranges::adjacent_find(keys, std::greater_equal()); pair != keys.end()) {
    refuse_element(fields, "keys", static_cast<std::size_t>(pair - keys.begin()) + 1,
                   "a key above the one before");
  }
  const Tensor& counts = fields.tensor("counts", DType::i32, {keys.size(), any_extent});
  counts_ = counts.values<std::int32_t>();
  counts_per_key_ = keys.empty() ? 0 : counts.shape()[1];
  smoothing_ = fields.tensor("smoothing", DType::f32, {any_extent, smoothing_terms}).values<float>();
  if (fields.has("total")) total_ = fields.integer("total");
  if (fields.has("sums")) {
    sums_ = fields.tensor("sums", DType::f32, {keys.size()}).values<float>();
    return;
  }
  count_ranges_ = fields.tensor("count_ranges", DType::i32, {statistic_count(), 2}).values<std::int32_t>();
  for (std::size_t i = 0; i < count_ranges_.size(); ++i) {
    const std::int32_t least = i % 2 == 0 ? 0 : count_ranges_[i - 1];
    if (count_ranges_[i] >= least && std::cmp_less_equal(count_ranges_[i], counts.shape()[1])) continue;
    refuse_element(fields, "count_ranges", i,
                   fmt::format("a position from {} to {}", least, counts.shape()[1]));
  }
}

CountTable::Index CountTable::build_index() const {
  const auto keys = keys_->values<std::uint64_t>();
  const auto bits = static_cast<unsigned>(std::bit_width(keys.size())) + 1;
  Index index{.starts = std::vector<std::uint32_t>((std::size_t{1} << bits) + 1), .shift = 64 - bits};
  for (const std::uint64_t key : keys) ++index.starts[(key >> index.shift) + 1];
  std::partial_sum(index.starts.begin(), index.starts.end(), index.starts.begin());
  index.keys.assign(keys.size() + 1, std::numeric_limits<std::uint64_t>::max());
  std::ranges::copy(keys, index.keys.begin());
  if (statistic_count() > max_stored_statistics * (counts_per_key_ + 2)) return index;
  index.statistics.resize((keys.size() + 1) * statistic_count());
  std::vector<std::int64_t> running(counts_per_key_ + 1);
  for (std::size_t entry = 0; entry <= keys.size(); ++entry)
    compute_statistics(entry, running.data(), index.statistics.data() + (entry * statistic_count()));
  return index;
}

void CountTable::find(std::span<const std::uint64_t> keys, std::uint32_t* entries) const {
  // Once past the limit the count is only read, so threads do not fight over it.
  if (!is_worth_an_index()) keys_sought_.fetch_add(keys.size(), std::memory_order_relaxed);
  if (!is_worth_an_index()) {
    const auto all = keys_->values<std::uint64_t>();
    for (const std::uint64_t key : keys) {
      const auto found = std::ranges::lower_bound(all, key);
      *entries++ =
          static_cast<std::uint32_t>((found != all.end() && *found == key ? found : all.end()) - all.begin());
    }
    return;
  }
  const std::uint32_t* starts = index().starts.data();
  const std::uint64_t* stored = index().keys.data();
  const unsigned shift = index().shift;
  const auto absent = static_cast<std::uint32_t>(keys_->size());
  for (const std::uint64_t key : keys) {
    // Few keys lie more than one step from the start of their range, and that step needs no branch.
    std::size_t entry = starts[key >> shift];
    entry += static_cast<std::size_t>(stored[entry] < key);
    if (stored[entry] < key) [[unlikely]] {
      entry = static_cast<std::size_t>(
          std::lower_bound(stored + entry, stored + starts[(key >> shift) + 1], key) - stored);
    }
    const std::uint32_t ones_if_absent = 0 - static_cast<std::uint32_t>(stored[entry] != key);
    *entries++ = std::min(static_cast<std::uint32_t>(entry) | ones_if_absent, absent);
  }
}

/// `running` has room for one more than a key's counts.
void CountTable::compute_statistics(std::size_t entry, std::int64_t* running, float* out) const {
  const bool seen = entry < keys_->size();
  running[0] = 0;
  for (std::size_t i = 0; seen && i < counts_per_key_; ++i)
    running[i + 1] = running[i] + counts_[(entry * counts_per_key_) + i];
  const auto denominator = static_cast<float>(total_.value_or(seen ? running[counts_per_key_] : 0));
  for (std::size_t i = 0; i < statistic_count(); ++i) {
    float numerator = 0;
    if (seen) {
      numerator =
          count_ranges_.empty()
              ? sums_[entry]
              : static_cast<float>(running[count_ranges_[(2 * i) + 1]] - running[count_ranges_[2 * i]]);
    }
    const float* terms = &smoothing_[i * smoothing_terms];
    out[i] = (((numerator + terms[0]) / (denominator + terms[1])) + terms[2]) * terms[3];
  }
}

void CountTable::write_statistics(std::span<const std::uint32_t> entries, double* out,
                                  std::size_t stride) const {
  const std::size_t count = statistic_count();
  if (is_worth_an_index() && !index().statistics.empty()) {
    const std::vector<float>& stored = index().statistics;
    for (std::size_t i = 0; i < count; ++i) {
      for (std::size_t row = 0; row < entries.size(); ++row)
        out[(row * stride) + i] = stored[(entries[row] * count) + i];
    }
    return;
  }
  std::vector<std::int64_t> running(counts_per_key_ + 1);
  std::vector<float> statistics(count);
  for (std::size_t row = 0; row < entries.size(); ++row) {
    compute_statistics(entries[row], running.data(), statistics.data());
    std::ranges::copy(statistics, out + (row * stride));
  }
}

}  // namespace modelkeep::pipeline
