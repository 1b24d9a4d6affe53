#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "core/fields.h"
#include "core/lazy.h"

namespace modelkeep::pipeline {

/// What training counted for each key, where a key stands for a category or a combination of several. The
/// table turns a key into one or more statistics, each a smoothed ratio such as the share of rows with this
/// key whose target was 1. It points into the model's Record.
class CountTable {
 public:
  explicit CountTable(Fields& fields);

  [[nodiscard]] const Tensor& keys() const { return *keys_; }
  [[nodiscard]] std::size_t statistic_count() const { return smoothing_.size() / smoothing_terms; }

  /// Writes the position of each key to `entries`, or `keys().size()` if the table lacks it.
  void find(std::span<const std::uint64_t> keys, std::uint32_t* entries) const;
  /// Writes the statistics of each of those entries to the start of a row of `out`.
  void write_statistics(std::span<const std::uint32_t> entries, double* out, std::size_t stride) const;

 private:
  static constexpr std::size_t smoothing_terms = 4;

  /// What makes look-ups quick. It is built once enough keys have been looked up to repay it.
  struct Index {
    /// Keys are hashes, so their top bits spread them evenly. Those whose top bits spell n lie from
    /// `starts[n]` up to `starts[n + 1]`.
    std::vector<std::uint32_t> starts;
    unsigned shift = 0;
    /// The keys, and then the highest possible one, at which every search stops.
    std::vector<std::uint64_t> keys = {};
    /// The statistics of each key, and then those of an absent one. Empty if they would take far more memory
    /// than the counts do.
    std::vector<float> statistics = {};
  };

  [[nodiscard]] const Index& index() const {
    return index_.get([this] { return build_index(); });
  }
  [[nodiscard]] bool is_worth_an_index() const {
    constexpr std::size_t unindexed_keys = 8;
    return keys_sought_.load(std::memory_order_relaxed) > unindexed_keys;
  }
  [[nodiscard]] Index build_index() const;
  void compute_statistics(std::size_t entry, std::int64_t* running, float* out) const;

  const Tensor* keys_;
  std::span<const std::int32_t> counts_;
  std::size_t counts_per_key_ = 0;
  /// Either these are the numerators, or each statistic adds up a range of the key's counts.
  std::span<const float> sums_;
  std::span<const std::int32_t> count_ranges_;
  /// The denominator for every key, if it is not the sum of the key's own counts.
  std::optional<std::int64_t> total_;
  std::span<const float> smoothing_;
  mutable std::atomic<std::size_t> keys_sought_ = 0;
  Lazy<Index> index_;
};

}  // namespace modelkeep::pipeline
