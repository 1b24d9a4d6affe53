#pragma once

#include <cstddef>
#include <span>

// Combining the scores of every pair of classes, in the order (0, 1), (0, 2), ..., (1, 2), ...
// A positive score favours the pair's first class.
namespace modelkeep {

template <class Body>
void for_each_pair(std::size_t classes, const Body& body) {
  std::size_t pair = 0;
  for (std::size_t first = 0; first < classes; ++first) {
    for (std::size_t second = first + 1; second < classes; ++second) body(pair++, first, second);
  }
}

/// Each class's wins.
void count_votes(const double* scores, std::span<double> votes);

/// Each class's wins, plus under a third of a vote for its margins.
void rank_classes(const double* scores, std::span<double> ranks);

/// Class probabilities from the probability that each pair's first class beats its second, by the second
/// method of Wu, Lin and Weng (2004). It stops where LIBSVM does, well short of the optimum, to agree with
/// it.
void couple_pairs(const double* wins, std::span<double> probabilities);

}  // namespace modelkeep
