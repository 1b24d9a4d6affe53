#pragma once

#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <span>

// A one-against-one classifier has a score for every pair of classes, which is positive if it favours the
// pair's first class. These functions combine the scores of one row into a value for each class.
namespace modelkeep {

/// Calls `body(number of the pair, first class, second class)` in the order (0, 1), (0, 2), ..., (1, 2), ...
template <class Body>
void for_each_pair(std::size_t classes, const Body& body) {
  std::size_t pair = 0;
  for (std::size_t first = 0; first < classes; ++first) {
    for (std::size_t second = first + 1; second < classes; ++second) body(pair++, first, second);
  }
}

/// Counts the pairs that each class wins.
void count_votes(const double* scores, std::span<double> votes);

/// What is known of a score that has only been estimated. By default, nothing.
struct ScoreRange {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

/// The class that has the most votes wherever in its range each score lies, if there is one. A tie goes to
/// the first class, unless with `margins_break_ties` it would take the exact scores to settle it.
[[nodiscard]] std::optional<std::size_t> sure_winner(const ScoreRange* scores, std::size_t classes,
                                                     bool margins_break_ties);

/// Squeezes the sum of a class's scores into (-1/3, 1/3), so that it can never outweigh a whole vote.
[[nodiscard]] inline double tie_breaker(double margin) { return margin / (3 * (std::abs(margin) + 1)); }

/// Like `count_votes`, but each class also gets its `tie_breaker`.
void rank_classes(const double* scores, std::span<double> ranks);

/// Computes class probabilities from `wins`, the probability that each pair's first class beats its second,
/// by the second method of Wu, Lin and Weng (2004). The iteration uses LIBSVM's loose stopping rule, because
/// a more exact solution would differ from the answers that the model gave where it was trained.
void couple_pairs(const double* wins, std::span<double> probabilities);

}  // namespace modelkeep
