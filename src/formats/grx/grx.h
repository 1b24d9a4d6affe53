#pragma once

#include <vector>

#include "modelkeep/model.h"

namespace modelkeep::grx {

/// A `tensors` model whose names are the positions, padded with zeros so that sorting keeps the order.
[[nodiscard]] Model numbered_tensors(const std::vector<Tensor>& tensors);

}  // namespace modelkeep::grx
