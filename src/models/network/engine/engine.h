#pragma once

#include <cstddef>
#include <functional>

#include "modelkeep/tensor.h"
#include "models/network/engine/steps.h"

namespace modelkeep::network {

/// Runs `samples` consecutive samples of real numbers, converted to the plan's dtype on the way.
/// Safe to share between threads. A sample's answer does not depend on the others.
using Engine = std::function<Tensor(const TensorView& input, std::size_t samples)>;

/// Packs the plan's weights.
[[nodiscard]] Engine make_engine(const Plan& plan);

}  // namespace modelkeep::network
