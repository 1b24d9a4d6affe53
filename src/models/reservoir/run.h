#pragma once

#include <cstddef>
#include <span>

#include "core/function_ref.h"
#include "modelkeep/model.h"
#include "models/reservoir/matrix.h"
#include "models/reservoir/stack.h"

// Whole series through a stack. A readout's weights have a row for each output here, its bias last.
namespace modelkeep::reservoir {

/// The caller's rows as an f64 matrix, which may borrow them. While the width is open, a vector is one
/// column.
[[nodiscard]] Tensor as_series(const Rows& rows, const Inputs& inputs);

/// The weights of a network's readout; empty if it has none or is untrained.
[[nodiscard]] Matrix readout_weights(const Record& network);
/// Why a network without those weights cannot predict.
[[nodiscard]] std::string why_untrained(const Record& network);

/// Locks `stack` for a trained readout, refusing a width that the readout cannot follow before anything is
/// drawn.
void lock_for_readout(Stack& stack, const Record& network, std::size_t input_width);

void read_out(const Matrix& weights, const double* features, std::span<double> output);

/// Advances through `inputs` and calls `after_row` with the index of each.
void run_rows(Stack& stack, const MatrixView& inputs, FunctionRef<void(std::size_t)> after_row);

[[nodiscard]] Tensor predict_rows(Stack& stack, const Matrix& weights, const MatrixView& inputs);
[[nodiscard]] Tensor feature_rows(Stack& stack, const MatrixView& inputs);
/// Outputs that are each fed back as the next input.
[[nodiscard]] Tensor generate_rows(Stack& stack, const Matrix& weights, std::size_t steps);

}  // namespace modelkeep::reservoir
