#include "models/svm/one_against_one.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace modelkeep {
namespace {

/// Returns the matrix Q for which pᵀQp measures how badly class probabilities p fit the pairs: the sum over
/// all pairs of (r_ji p_i - r_ij p_j)², where r_ij is the probability that class i beats class j.
std::vector<double> disagreement_form(const double* wins, std::size_t classes) {
  std::vector<double> form(classes * classes);
  for_each_pair(classes, [&](std::size_t pair, std::size_t i, std::size_t j) {
    const double win = std::clamp(wins[pair], 1e-7, 1 - 1e-7);
    const double loss = 1 - win;
    form[i * classes + i] += loss * loss;
    form[j * classes + j] += win * win;
    form[i * classes + j] = form[j * classes + i] = -win * loss;
  });
  return form;
}

}  // namespace

void count_votes(const double* scores, std::span<double> votes) {
  std::ranges::fill(votes, 0);
  for_each_pair(votes.size(),
                [&](std::size_t pair, std::size_t i, std::size_t j) { ++votes[scores[pair] > 0 ? i : j]; });
}

std::optional<std::size_t> sure_winner(const ScoreRange* scores, std::size_t classes,
                                       bool margins_break_ties) {
  struct Votes {
    std::size_t least = 0;
    std::size_t most = 0;
  };
  std::vector<Votes> votes(classes);
  for_each_pair(classes, [&](std::size_t pair, std::size_t i, std::size_t j) {
    const bool first_wins = scores[pair].low > 0;
    const bool second_wins = scores[pair].high < 0;
    votes[i].least += std::size_t{first_wins};
    votes[i].most += std::size_t{!second_wins};
    votes[j].least += std::size_t{second_wins};
    votes[j].most += std::size_t{!first_wins};
  });
  const auto leader =
      static_cast<std::size_t>(std::ranges::max_element(votes, {}, &Votes::least) - votes.begin());
  for (std::size_t rival = 0; rival < classes; ++rival) {
    const bool wins_ties = rival < leader || margins_break_ties;
    if (rival != leader && votes[rival].most + std::size_t{wins_ties} > votes[leader].least)
      return std::nullopt;
  }
  return leader;
}

void rank_classes(const double* scores, std::span<double> ranks) {
  std::vector<double> margins(ranks.size());
  std::ranges::fill(ranks, 0);
  for_each_pair(ranks.size(), [&](std::size_t pair, std::size_t i, std::size_t j) {
    // A score of exactly 0 goes to the first class here and to the second in `count_votes`. Trained models
    // answer that way, because scikit-learn computes the ranks and LIBSVM the votes.
    ++ranks[scores[pair] >= 0 ? i : j];
    margins[i] += scores[pair];
    margins[j] -= scores[pair];
  });
  for (std::size_t i = 0; i < ranks.size(); ++i) ranks[i] += tie_breaker(margins[i]);
}

void couple_pairs(const double* wins, std::span<double> probabilities) {
  const std::size_t classes = probabilities.size();
  const std::vector<double> form = disagreement_form(wins, classes);
  const auto dot = [&](const double* row) {
    return std::inner_product(probabilities.begin(), probabilities.end(), row, 0.0);
  };
  const double tolerance = 0.005 / static_cast<double>(classes);
  std::ranges::fill(probabilities, 1 / static_cast<double>(classes));
  std::vector<double> gradient(classes);
  for (std::size_t sweep = 0; sweep < std::max<std::size_t>(classes, 100); ++sweep) {
    for (std::size_t i = 0; i < classes; ++i) gradient[i] = dot(&form[i * classes]);
    const double objective = dot(gradient.data());
    if (std::ranges::all_of(gradient, [&](double slope) { return std::abs(slope - objective) < tolerance; }))
      return;
    for (std::size_t i = 0; i < classes; ++i) {
      const double* const row = &form[i * classes];
      const double step = (dot(gradient.data()) - gradient[i]) / row[i];
      probabilities[i] += step;
      for (std::size_t j = 0; j < classes; ++j) {
        probabilities[j] /= 1 + step;
        gradient[j] = (gradient[j] + step * row[j]) / (1 + step);
      }
    }
  }
}

}  // namespace modelkeep
