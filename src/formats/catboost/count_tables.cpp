#include "formats/catboost/count_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include "core/buffer.h"
#include "core/text.h"

namespace modelkeep::catboost {
namespace {

[[noreturn]] void refuse_table(std::string problem) {
  throw CorruptFile(std::move(problem), {.field = "ctr_tables"});
}

std::vector<CtrTable::Entry> entries_of(const CtrTable& table) {
  if (table.buckets.empty()) return table.entries;
  // About half of the buckets are empty, at random. So each is copied, and a full one moves the place on.
  std::vector<CtrTable::Entry> entries(table.buckets.size() / CtrTable::bucket_bytes);
  std::size_t filled = 0;
  for (std::size_t at = 0; at < table.buckets.size(); at += CtrTable::bucket_bytes) {
    std::uint64_t key = 0;
    std::uint32_t row = 0;
    std::memcpy(&key, &table.buckets[at], sizeof key);
    std::memcpy(&row, &table.buckets[at + sizeof key], sizeof row);
    entries[filled] = {key, row};
    filled += key != CtrTable::no_key ? 1 : 0;
  }
  entries.resize(filled);
  return entries;
}

/// Keys are hashes, so dealing them out by their top bits leaves very little to sort.
std::vector<CtrTable::Entry> sorted_by_key(const std::vector<CtrTable::Entry>& entries) {
  const auto bits = static_cast<unsigned>(std::bit_width(entries.size())) + 1;
  std::vector<std::uint32_t> next((std::size_t{1} << bits) + 1);
  for (const CtrTable::Entry& entry : entries) ++next[(entry.key >> (64 - bits)) + 1];
  const std::uint32_t largest_pile = std::ranges::max(next);
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<CtrTable::Entry> sorted(entries.size());
  for (const CtrTable::Entry& entry : entries) sorted[next[entry.key >> (64 - bits)]++] = entry;
  // An insertion sort finishes the job soonest, unless the keys are not spread as hashes are.
  if (largest_pile > 32) std::ranges::sort(sorted, {}, &CtrTable::Entry::key);
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    for (std::size_t at = i; at > 0 && sorted[at].key < sorted[at - 1].key; --at)
      std::swap(sorted[at], sorted[at - 1]);
  }
  return sorted;
}

/// Which of a row's counts a CTR adds up, as the first and one past the last.
std::array<std::int32_t, 2> counted_classes(const Ctr& ctr, std::size_t classes) {
  if (is_counter(ctr.base.type)) return {0, 1};
  const bool above_border = ctr.base.type == CtrType::borders;
  const std::int64_t first = std::int64_t{ctr.target_border} + (above_border ? 1 : 0);
  if (ctr.target_border < 0 || std::cmp_greater_equal(first, classes) ||
      !std::in_range<std::int32_t>(classes)) {
    refuse_table(fmt::format("a CTR has the target border {}, but its table counts {} classes",
                             ctr.target_border, classes));
  }
  return {static_cast<std::int32_t>(first), static_cast<std::int32_t>(above_border ? classes : first + 1)};
}

}  // namespace

void add_count_fields(const CtrTable& table, std::span<const Ctr* const> ctrs, Record& fields) {
  const std::vector<CtrTable::Entry> entries = sorted_by_key(entries_of(table));
  const std::size_t row_count = table.rows.size() / std::max<std::size_t>(table.row_width, 1);
  if (entries.size() > row_count) {
    refuse_table(fmt::format("a table has {} but counts for {}", counted(entries.size(), "key"), row_count));
  }
  const CtrType type = ctrs.front()->base.type;
  const std::size_t sums_per_row = is_mean(type) ? 1 : 0;
  const std::size_t counts_per_row = table.row_width - sums_per_row;
  TensorBuffer<std::uint64_t> keys({entries.size()});
  TensorBuffer<std::int32_t> counts({entries.size(), counts_per_row});
  std::vector<float> sums;
  std::size_t position = 0;
  for (const auto& [key, row] : entries) {
    if (row >= row_count) refuse_table(fmt::format("a key leads to row {} of {}", row, row_count));
    const std::int32_t* values = &table.rows[row * table.row_width];
    if (is_mean(type)) sums.push_back(std::bit_cast<float>(values[0]));
    for (std::size_t i = 0; i < counts_per_row; ++i)
      counts[(position * counts_per_row) + i] = values[sums_per_row + i];
    keys[position++] = key;
  }

  std::vector<float> smoothing;
  std::vector<std::int32_t> ranges;
  smoothing.reserve(4 * ctrs.size());
  ranges.reserve(2 * ctrs.size());
  for (const Ctr* ctr : ctrs) {
    smoothing.insert(smoothing.end(), {ctr->prior_numerator, ctr->prior_denominator, ctr->shift, ctr->scale});
    if (!is_mean(type)) std::ranges::copy(counted_classes(*ctr, counts_per_row), std::back_inserter(ranges));
  }
  fields.set("keys", std::move(keys).finish()).set("counts", std::move(counts).finish());
  if (is_mean(type)) {
    fields.set("sums", Tensor(std::move(sums)));
  } else {
    fields.set("count_ranges", Tensor(std::move(ranges), {ctrs.size(), 2}));
  }
  if (is_counter(type)) fields.set("total", table.counter_denominator);
  fields.set("smoothing", Tensor(std::move(smoothing), {ctrs.size(), 4}));
}

}  // namespace modelkeep::catboost
