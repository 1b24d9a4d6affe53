#pragma once

// Tensors that have an order but no names, as in a GRX file and in `save_weights`. Their `origin` names GRX,
// the format that is made for them, so the extension ".bin" stands for it.

#include <cstddef>
#include <vector>

#include "core/function_ref.h"
#include "modelkeep/model.h"

namespace modelkeep {

/// The fields of a `tensors` model whose names are the positions, padded with zeros so that sorting keeps the
/// order.
[[nodiscard]] Record numbered_fields(std::size_t count, FunctionRef<Tensor(std::size_t)> tensor_at);

/// The model that has those fields.
[[nodiscard]] Model numbered_tensors(const std::vector<Tensor>& tensors);

}  // namespace modelkeep
