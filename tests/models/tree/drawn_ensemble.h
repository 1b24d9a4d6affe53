#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "modelkeep/record.h"

// Random boosted models, with a plain reading of docs/kinds.md that says what they should answer.
namespace modelkeep::testing {

struct EnsembleSize {
  std::size_t trees = 20;
  std::size_t most_leaves = 12;
  std::size_t features = 5;
  /// How many ordinary thresholds there are to choose from, beside the awkward ones.
  std::size_t thresholds = 40;
};

/// Its settings and trees are drawn from the seed. Thresholds and inputs share the same awkward numbers, so
/// rows often lie on a threshold or next to one.
class DrawnEnsemble {
 public:
  DrawnEnsemble(unsigned seed, const EnsembleSize& size);

  /// The fields of a `tree_regressor`.
  [[nodiscard]] Record fields() const;
  [[nodiscard]] std::vector<double> draw_rows(std::size_t count);
  [[nodiscard]] std::vector<double> answers(const std::vector<double>& rows) const;

 private:
  struct Node {
    bool is_leaf = true;
    std::size_t feature = 0;
    double threshold = 0;
    std::optional<std::vector<std::int32_t>> codes = {};
    bool missing_left = false;
    bool zero_is_missing = false;
    std::size_t left = 0;
    std::size_t right = 0;
    std::vector<double> values = {};
    double intercept = 0;
    std::vector<std::int32_t> linear_features = {};
    std::vector<double> weights = {};
  };
  using Tree = std::vector<Node>;

  std::size_t below(std::size_t end) { return random_() % end; }
  bool one_in(std::size_t count) { return below(count) == 0; }
  double draw_real() { return static_cast<double>(random_()) / 3e9 - 0.7; }
  double draw_number();
  Node draw_leaf();
  Tree draw_tree();
  [[nodiscard]] double seen(double input) const;
  [[nodiscard]] bool goes_left(const Node& node, double value) const;
  [[nodiscard]] double leaf_value(const Tree& tree, const double* row, std::size_t column) const;

  std::mt19937 random_;
  EnsembleSize size_;
  bool strict_ = one_in(2);
  bool float32_inputs_ = one_in(2);
  bool float32_sums_ = one_in(2);
  bool has_sets_ = one_in(2);
  bool has_zero_rule_ = one_in(3);
  bool toward_zero_ = one_in(2);
  bool outside_is_missing_ = one_in(3);
  bool baseline_last_ = one_in(3);
  bool vector_leaves_ = one_in(4);
  bool linear_ = !float32_sums_ && !vector_leaves_ && one_in(3);
  double zero_within_ = one_in(3) ? double{1e-35F} : 0;
  std::optional<double> missing_value_ = one_in(3) ? std::optional(one_in(2) ? 0.1 : 2) : std::nullopt;
  std::size_t outputs_ = 1 + below(4);
  std::size_t rounds_ = one_in(3) ? below(size_.trees) : size_.trees;
  std::vector<double> baseline_;
  std::vector<std::int32_t> tree_outputs_;
  std::vector<Tree> trees_;
};

}  // namespace modelkeep::testing
