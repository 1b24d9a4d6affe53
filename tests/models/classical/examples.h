#pragma once

#include <cstddef>
#include <random>
#include <string>
#include <vector>

#include "modelkeep/model.h"

// Small builders for the tests of the classical kinds.
namespace modelkeep::testing {

using Numbers = std::vector<double>;

Tensor vector_of(Numbers values);
Tensor matrix_of(const std::vector<Numbers>& rows);
/// A row for each value.
Tensor column_of(const Numbers& values);
Tensor int32s(std::vector<std::int32_t> values);
Tensor int64s(std::vector<std::int64_t> values);
Tensor texts(std::vector<std::string> values);
/// Standard normal values that float32 holds exactly.
Tensor random_tensor(const Shape& shape, std::mt19937& engine);

/// `fields` with `changes` set; a null value stands for an absent field.
Record with(Record fields, const Record& changes);

/// One split of the only feature, with a leaf on each side.
Record stump(double threshold);
/// `trees` random trees over `features`, with at most `depth` levels.
Record random_trees(std::size_t trees, std::size_t features, int depth, std::mt19937& engine);
std::size_t leaf_count(const Record& trees);

struct Example {
  std::string kind;
  Record fields;
};

/// A fitted model of every kind, and of every way that a kind computes, over `features` inputs.
std::vector<Example> fitted_examples(std::size_t features);

}  // namespace modelkeep::testing
