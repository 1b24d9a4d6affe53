#pragma once

#include <cstddef>
#include <span>

#include "modelkeep/tensor.h"

// The arithmetic by which a combination makes one answer from those of its members. The matrices are f64.
namespace modelkeep::combination {

/// For each row, its least value such that those up to it have at least half of all the `weights`.
[[nodiscard]] Tensor weighted_medians(const Tensor& values, std::span<const double> weights);

/// Divides each row by its sum. A row whose sum is 0 stays as it is, or with `even` gets equal shares.
[[nodiscard]] Tensor as_shares(const Tensor& values, bool even);

/// A row has, for each pair of classes, 0 if the first won and 1 if the second did; and then for each pair a
/// score that favours the second. Gives each class's wins, with the scores to break ties. Of two classes it
/// gives only the second.
[[nodiscard]] Tensor rank_by_pairs(const Tensor& values, std::size_t classes);

}  // namespace modelkeep::combination
