#include "models/reservoir/standardized.h"

#include <cmath>

#include "modelkeep/error.h"

namespace modelkeep::reservoir {

Standardized::Standardized(const Series& raw, std::vector<std::optional<std::size_t>> input_of_target)
    : input_of_target_(std::move(input_of_target)),
      inputs_(Matrix::copy_of(raw.inputs)),
      targets_(Matrix::copy_of(raw.targets)) {
  for (std::size_t row = 0; row < targets_.rows(); ++row) {
    for (std::size_t target = 0; target < targets_.columns(); ++target) {
      if (const auto input = input_of_target_[target]) targets_.row(row)[target] -= inputs_.row(row)[*input];
    }
  }
  input_units_ = standardize(inputs_);
  target_units_ = standardize(targets_);
}

std::vector<Standardized::Unit> Standardized::standardize(Matrix& matrix) {
  std::vector<Unit> units(matrix.columns());
  for (std::size_t column = 0; column < matrix.columns(); ++column) {
    Unit& unit = units[column];
    // A running mean is exact for a constant column, and hypot cannot overflow on the way.
    for (std::size_t row = 0; row < matrix.rows(); ++row) {
      unit.mean += (matrix.row(row)[column] - unit.mean) / static_cast<double>(row + 1);
    }
    const double share = 1 / std::sqrt(static_cast<double>(matrix.rows()));
    for (std::size_t row = 0; row < matrix.rows(); ++row) {
      unit.deviation = std::hypot(unit.deviation, (matrix.row(row)[column] - unit.mean) * share);
    }
    if (!std::isfinite(unit.deviation))
      throw InvalidInput("the values are so large that their differences overflow");
    if (!std::isnormal(unit.deviation)) unit.deviation = 1;
    for (std::size_t row = 0; row < matrix.rows(); ++row) {
      matrix.row(row)[column] = (matrix.row(row)[column] - unit.mean) / unit.deviation;
    }
  }
  return units;
}

Series Standardized::rows(std::size_t first, std::size_t count) const {
  return {rows_of(inputs_.view(), first, count), rows_of(targets_.view(), first, count)};
}

Record Standardized::in_raw_units(Record network, const Matrix& weights) const {
  List layers = network.at("reservoirs").list();
  layers.front() = raw_reservoir(layers.front().record());
  Record readout = network.at("readout").record();
  readout.set("weights", raw_readout_weights(weights));
  return network.set("reservoirs", std::move(layers)).set("readout", std::move(readout));
}

Record Standardized::raw_reservoir(Record layer) const {
  std::vector<double> weights = layer.at("input_weights").tensor().to_doubles();
  std::vector<double> bias = layer.at("bias").tensor().to_doubles();
  auto weight = weights.begin();
  for (const Unit& unit : input_units_) {
    for (double& of_neuron : bias) {
      *weight /= unit.deviation;
      of_neuron -= *weight++ * unit.mean;
    }
  }
  return layer.set("bias", bias)
      .set("input_weights", Tensor(std::move(weights), {input_units_.size(), bias.size()}));
}

Tensor Standardized::raw_readout_weights(Matrix weights) const {
  for (std::size_t target = 0; target < weights.rows(); ++target) {
    const std::span row(weights.row(target), weights.columns());
    for (double& weight : row) weight *= target_units_[target].deviation;
    double& bias = row.back();
    bias += target_units_[target].mean;
    // The last features come from the NVAR, which will now pass on unscaled inputs.
    const std::span of_inputs = row.last(input_units_.size() + 1);
    for (std::size_t input = 0; input < input_units_.size(); ++input) {
      of_inputs[input] /= input_units_[input].deviation;
      bias -= of_inputs[input] * input_units_[input].mean;
    }
    // The change was learned, so add the current value back.
    if (const auto input = input_of_target_[target]) of_inputs[*input] += 1;
  }
  return transposed_tensor(weights.view());
}

}  // namespace modelkeep::reservoir
