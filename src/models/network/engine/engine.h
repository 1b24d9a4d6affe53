#pragma once

#include <cstddef>
#include <functional>

#include "modelkeep/tensor.h"
#include "models/network/engine/packed_weights.h"
#include "models/network/engine/plan.h"

namespace modelkeep::network {

/// Runs `samples` consecutive samples of real numbers, converted to the plan's dtype on the way.
/// Safe to share between threads. A sample's answer does not depend on the others.
using Engine = std::function<Tensor(const TensorView& input, std::size_t samples)>;

/// Takes the plan's matrices from `packed`, which packs those that it does not have yet.
[[nodiscard]] Engine make_engine(const Plan& plan, PackedWeights& packed);

}  // namespace modelkeep::network
