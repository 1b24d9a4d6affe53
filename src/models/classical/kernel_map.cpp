// Every kernel is computed in two passes over a block: first the dot products of its rows with all the points
// (or, for rbf, their squared distances), and then a function of each of those numbers.

#include "models/classical/kernel_map.h"

#include <limits>

#include "kernels/activations.h"
#include "kernels/row_math.h"

namespace modelkeep {
namespace {

using Type = KernelFunction::Type;

void divide_by_lengths(const RowBlock& block, std::span<const double> lengths, double* products) {
  for (std::size_t i = 0; i < block.count; ++i, products += lengths.size()) {
    const double row_length = kernels::row_norm(block.row(i).data(), block.stride, 2);
    kernels::to_cosines(products, lengths.data(), lengths.size(), row_length);
  }
}

}  // namespace

KernelFunction::KernelFunction(Fields& fields, bool fitted)
    : type(static_cast<Type>(fields.choice("kernel", {"linear", "polynomial", "rbf", "sigmoid", "cosine"},
                                           unless_fitted<std::size_t>(fitted, 0)))),
      gamma(fields.number("gamma", Range::finite(),
                          unless_fitted(fitted && type != Type::linear && type != Type::cosine, 1.0))),
      degree(static_cast<unsigned>(fields.count("degree", 0, std::numeric_limits<std::uint32_t>::max(), 3))),
      coef0(fields.number("coef0", Range::finite(), 0)) {}

KernelMap::Prepared KernelMap::prepare() const {
  Prepared prepared{kernels::Points::from_transposed(points_.values, points(), features()), {}};
  for (std::size_t j = 0; j < points() && function_.type == Type::cosine; ++j) {
    prepared.lengths.push_back(kernels::row_norm(points_.row(j), features(), 2));
  }
  return prepared;
}

const KernelMap::Prepared& KernelMap::prepared() const {
  return prepared_.get([this] { return prepare(); });
}

const kernels::SparsePoints& KernelMap::sparse_points() const {
  return sparse_points_.get([this] { return kernels::SparsePoints(points_.values, points(), features()); });
}

BlockPlan KernelMap::plan(const Block& rows) const {
  return {.work = points() * (features() + 16),
          .scratch = points(),
          .max_rows = 48,
          .takes_sparse = function_.type != Type::cosine && are_mostly_zeros(rows),
          .work_per_entry = 4 * points()};
}

void KernelMap::compare(const RowBlock& block, double* out) const {
  if (function_.type == Type::rbf) {
    if (block.sparse != nullptr) return sparse_points().distance_sums(block.sparse->listed(), {}, out);
    return kernels::distance_sums(block, prepared().packed, {}, out, points());
  }
  if (block.sparse != nullptr) return kernels::multiply(block.sparse->listed(), prepared().packed, out);
  kernels::multiply(block, prepared().packed, out, points());
}

Scratch<double> KernelMap::evaluate(const RowBlock& block) const {
  const std::size_t count = block.count * points();
  Scratch<double> values(count);
  compare(block, values.data());
  switch (function_.type) {
    case Type::linear: break;
    case Type::polynomial:
      kernels::scaled_power(values.data(), count, function_.gamma, function_.coef0, function_.degree);
      break;
    case Type::rbf: kernels::scaled_exp(values.data(), count, -function_.gamma); break;
    case Type::sigmoid:
      kernels::scaled_power(values.data(), count, function_.gamma, function_.coef0, 1);
      kernels::activate({kernels::Function::tanh}, values.data(), count);
      break;
    case Type::cosine: divide_by_lengths(block, prepared().lengths, values.data()); break;
  }
  return values;
}

}  // namespace modelkeep
