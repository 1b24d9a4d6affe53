#pragma once

#include <cstddef>
#include <functional>

#include "modelkeep/tensor.h"
#include "models/block.h"
#include "models/network/engine/packed_weights.h"
#include "models/network/engine/plan.h"

namespace modelkeep::network {

/// Runs `samples` consecutive samples of real numbers, converted to the plan's dtype on the way.
/// They may be sparse if the plan `takes_sparse_rows`.
/// Safe to share between threads. A sample's answer does not depend on the others.
using Engine = std::function<Tensor(const Block& input, std::size_t samples)>;

/// Takes the plan's matrices from `packed`, which packs those that it does not have yet. With
/// `requires_finite`, the engine throws InvalidCell for NaN or infinity in its input.
[[nodiscard]] Engine make_engine(const Plan& plan, PackedWeights& packed, bool requires_finite = false);

/// Whether the input goes only to a product, in which its zeros can be left out. This reads all that
/// product's weights, since zero times infinity is not zero.
[[nodiscard]] bool takes_sparse_rows(const Plan& plan);

}  // namespace modelkeep::network
