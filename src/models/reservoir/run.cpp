#include "models/reservoir/run.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/buffer.h"
#include "core/parallel.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "kernels/vectors.h"
#include "modelkeep/error.h"
#include "models/reservoir/choices.h"
#include "models/reservoir/widths.h"
#include "models/rows.h"

namespace modelkeep::reservoir {
namespace {

constexpr std::size_t rows_between_reports = 256;
constexpr std::size_t features_of_a_costly_row = 1024;

}  // namespace

Tensor as_series(const Rows& rows, const Inputs& inputs) {
  const TensorView* tensor = rows.tensor();
  const bool is_vector = tensor != nullptr && tensor->rank() == 1;
  if (is_vector && tensor->size() == 0) return {std::vector<double>(), {0, inputs.width.value_or(1)}};
  Tensor matrix = as_matrix(rows, is_vector && !inputs.width ? Inputs{.width = 1} : inputs);
  return matrix.dtype() == DType::f64 ? matrix : Tensor(matrix.to_doubles(), matrix.shape());
}

const Tensor* stored_readout_weights(const Record& network) {
  const Value* readout = optional_field(network, "readout");
  const Value* weights = readout == nullptr ? nullptr : optional_field(readout->record(), "weights");
  return weights == nullptr ? nullptr : &weights->tensor();
}

Matrix readout_weights(const Record& network) {
  const Tensor* weights = stored_readout_weights(network);
  return weights == nullptr ? Matrix() : Matrix::transpose_of(view_of(*weights));
}

std::string why_untrained(const Record& network) {
  if (optional_field(network, "readout") == nullptr)
    return "this network has no readout; transform gives its features";
  return "the readout is not trained yet, so the network cannot predict";
}

void lock_for_readout(Stack& stack, const Record& network, std::size_t input_width) {
  if (!stack.locked() && input_width > 0) {
    require_readout_fits(network.at("readout").record(),
                         trace_widths(network, input_width).features.value_or(0));
  }
  stack.lock(input_width);
}

void read_out(const Matrix& weights, const double* features, std::span<double> output) {
  for (std::size_t i = 0; i < output.size(); ++i)
    output[i] = kernels::dot(weights.row(i), features, weights.columns());
}

void run_rows(Stack& stack, const MatrixView& inputs, FunctionRef<void(std::size_t)> after_row) {
  const bool rows_are_costly = stack.feature_count() >= features_of_a_costly_row;
  const Threads threads{thread_count()};
  for (std::size_t row = 0; row < inputs.rows; ++row) {
    if (rows_are_costly) check_cancelled();
    stack.advance(row_of(inputs, row), threads);
    after_row(row);
    if ((row + 1) % rows_between_reports == 0) report_progress(row + 1, inputs.rows);
  }
}

Tensor predict_rows(Stack& stack, const Matrix& weights, const MatrixView& inputs) {
  TensorBuffer<double> outputs({inputs.rows, weights.rows()});
  run_rows(stack, inputs, [&](std::size_t row) {
    read_out(weights, stack.features(), outputs.values().subspan(row * weights.rows(), weights.rows()));
  });
  return std::move(outputs).finish();
}

Tensor feature_rows(Stack& stack, const MatrixView& inputs) {
  const std::size_t count = stack.feature_count();
  TensorBuffer<double> features({inputs.rows, count});
  run_rows(stack, inputs,
           [&](std::size_t row) { std::copy_n(stack.features(), count, features.data() + (row * count)); });
  return std::move(features).finish();
}

Tensor generate_rows(Stack& stack, const Matrix& weights, std::size_t steps) {
  const std::size_t width = weights.rows();
  if (steps > 0 && width != stack.input_width()) {
    throw ShapeMismatch(
        fmt::format("generating feeds each output back, but this network takes {} and gives {}",
                    counted(stack.input_width(), "value"), width));
  }
  TensorBuffer<double> outputs({steps, width});
  const auto read_row = [&](std::size_t row) {
    if (row < steps) read_out(weights, stack.features(), outputs.values().subspan(row * width, width));
  };
  read_row(0);
  run_rows(stack, {outputs.data(), steps, width, width}, [&](std::size_t row) { read_row(row + 1); });
  return std::move(outputs).finish();
}

}  // namespace modelkeep::reservoir
