#pragma once

#include "models/network/engine/operation.h"

namespace modelkeep::network {

/// `prepare` for a convolution whose mode is plain.
template <class T>
Operation<T> plain_convolution(const Convolution& convolution, const PlanStep& step, PackedWeights& packed);

}  // namespace modelkeep::network
