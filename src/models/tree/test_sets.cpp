#include "models/tree/test_sets.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "core/sizes.h"

namespace modelkeep {
namespace {

/// Where many tests of a feature have many cuts, as with sets of categories, they share combinations of up to
/// this many neighbouring sets. Each is made once, and then stands for all its members.
std::size_t neighbours_combined(const TestedFeature& tested) {
  std::size_t cuts = 0;
  for (const FeatureTest& test : tested.tests) cuts += test.cuts.size();
  const std::size_t uses_of_a_cut = cuts / tested.thresholds.missing_bin();
  return std::clamp<std::size_t>(std::bit_width(uses_of_a_cut / 8), 1, 6);
}

/// Whether NaN goes the way of the highest values.
bool sends_missing_high(const FeatureTest& test) {
  return test.missing_second == (test.cuts.size() % 2 == 1);
}

}  // namespace

TestSets::TestSets(const TestGroup& group) : set_of_(group.test_count) {
  for (const TestedFeature& tested : group.features) add_feature(tested);
}

std::uint32_t TestSets::add_recipe(const std::vector<std::uint32_t>& terms) {
  if (terms.size() == 1) return terms[0];
  std::vector<std::uint32_t>& recipes = features_.back().recipes;
  recipes.push_back(static_cast<std::uint32_t>(terms.size()));
  recipes.insert(recipes.end(), terms.begin(), terms.end());
  return static_cast<std::uint32_t>(size_++);
}

void TestSets::add_feature(const TestedFeature& tested) {
  const std::size_t first = size_;
  const std::uint32_t missing_bin = tested.thresholds.missing_bin();
  const bool missing_is_high =
      std::cmp_greater(2 * std::ranges::count_if(tested.tests, sends_missing_high), tested.tests.size());
  features_.push_back({&tested, first, missing_is_high});
  size_ += missing_bin + std::size_t{1};

  const std::size_t width = neighbours_combined(tested);
  // The set for each pattern of members in each run of `width` bins, or 0 if no test has needed it yet.
  std::vector<std::uint32_t> combinations((missing_bin / width + 1) << width);
  std::vector<std::pair<std::uint32_t, std::vector<std::uint32_t>>> terms_of_tests;
  std::vector<std::uint32_t> members;
  for (const FeatureTest& test : tested.tests) {
    std::vector<std::uint32_t> bins = test.cuts;
    for (std::uint32_t& bin : bins) ++bin;
    if (missing_is_high ? !sends_missing_high(test) : test.missing_second) bins.push_back(missing_bin);
    std::vector<std::uint32_t>& terms = terms_of_tests.emplace_back(test.number, 0).second;
    for (auto bin = bins.begin(); bin != bins.end();) {
      const std::size_t run = *bin / width;
      std::size_t pattern = 0;
      for (members.clear(); bin != bins.end() && *bin / width == run; ++bin) {
        pattern |= std::size_t{1} << (*bin % width);
        members.push_back(static_cast<std::uint32_t>(first + *bin));
      }
      std::uint32_t& set = combinations[(run << width) | pattern];
      if (set == 0) set = add_recipe(members);
      terms.push_back(set);
    }
  }
  // With recipes of one length together, the processor can predict where each ends.
  std::ranges::stable_sort(terms_of_tests, {}, [](const auto& test) { return test.second.size(); });
  for (const auto& [number, terms] : terms_of_tests) set_of_[number] = add_recipe(terms);
}

template <class T>
void TestSets::fill_from(const T* values, const RowBlock& rows, kernels::RowSet* sets) const {
  // The features in one cache line of a row are copied into columns together, so that the line is read once.
  // The columns have some spare room, or they would all compete for the same places in the cache.
  constexpr std::size_t together = 64 / sizeof(T);
  std::array<std::array<T, kernels::rows_in_set + together>, together> columns{};
  std::array<std::uint32_t, kernels::rows_in_set> bins;
  for (std::size_t start = 0; start < features_.size(); start += together) {
    const auto features = std::span(features_).subspan(start, std::min(together, features_.size() - start));
    std::array<std::size_t, together> inputs{};
    std::ranges::transform(features, inputs.begin(),
                           [](const FeatureSets& one) { return one.tested->feature; });
    for (std::size_t row = 0; row < rows.count; ++row) {
      // Wide rows lie too far apart for the processor to fetch ahead by itself.
      __builtin_prefetch(
          &values[std::min(row + 16, rows.count - 1) * rows.stride + inputs[features.size() - 1]]);
#pragma GCC unroll 16
      for (std::size_t i = 0; i < together; ++i) columns[i][row] = values[row * rows.stride + inputs[i]];
    }
    for (std::size_t i = 0; i < features.size(); ++i) {
      const kernels::ThresholdSearch& thresholds = features[i].tested->thresholds;
      kernels::RowSet* const own = sets + features[i].first_set;
      if (thresholds.size() * sizeof(T) <= rows.count * 3 / 4) {
        kernels::mark_above(columns[i].data(), thresholds.tree<T>().ascending, features[i].missing_is_high,
                            own);
      } else {
        thresholds.find_bins(columns[i].data(), 1, rows.count, bins.data());
        kernels::mark_bins({bins.data(), rows.count}, thresholds.missing_bin(), features[i].missing_is_high,
                           own);
      }
      kernels::combine_sets(features[i].recipes, sets, own + thresholds.missing_bin() + 1);
    }
  }
}

void TestSets::fill(const RowBlock& rows, kernels::RowSet* sets) const {
  rows.floats != nullptr ? fill_from(rows.floats, rows, sets) : fill_from(rows.values, rows, sets);
}

}  // namespace modelkeep
