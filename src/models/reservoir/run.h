#pragma once

#include <cstddef>
#include <span>

#include "core/function_ref.h"
#include "modelkeep/model.h"
#include "models/reservoir/matrix.h"
#include "models/reservoir/stack.h"

// Runs whole series through a Stack. In memory, a readout's weights have a row for each output, with the bias
// last. That is the transpose of the stored field, and makes each output one contiguous dot product.
namespace modelkeep::reservoir {

/// Returns the caller's rows as an f64 matrix, which may point into them. If the input width is not known
/// yet, a rank-1 tensor is taken as one column: a series of single values.
[[nodiscard]] Tensor as_series(const Rows& rows, const Inputs& inputs);

/// The weights of a network's readout as they are stored; null if it has none or is untrained.
[[nodiscard]] const Tensor* stored_readout_weights(const Record& network);
/// The same weights as they are kept in memory, or else empty.
[[nodiscard]] Matrix readout_weights(const Record& network);
/// Why a network without those weights cannot predict.
[[nodiscard]] std::string why_untrained(const Record& network);

/// Locks `stack`, but first checks that this input width yields as many features as the trained readout
/// takes.
void lock_for_readout(Stack& stack, const Record& network, std::size_t input_width);

/// Computes the readout's output for one row of features.
void read_out(const Matrix& weights, const double* features, std::span<double> output);

/// Advances through `inputs` and calls `after_row` with the index of each.
void run_rows(Stack& stack, const MatrixView& inputs, FunctionRef<void(std::size_t)> after_row);

[[nodiscard]] Tensor predict_rows(Stack& stack, const Matrix& weights, const MatrixView& inputs);
[[nodiscard]] Tensor feature_rows(Stack& stack, const MatrixView& inputs);
/// Returns `steps` outputs, each of which is fed back as the next input.
[[nodiscard]] Tensor generate_rows(Stack& stack, const Matrix& weights, std::size_t steps);

}  // namespace modelkeep::reservoir
