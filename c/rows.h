#pragma once

// Turns the rows that C passes into those that a Model takes. Numbers are not copied, so the results last
// only as long as the call.

#include <cstddef>
#include <span>
#include <string>
#include <string_view>

#include "modelkeep/c.h"
#include "modelkeep/table.h"
#include "modelkeep/tensor.h"

namespace modelkeep::c {

[[nodiscard]] TensorView matrix_of(modelkeep_dtype dtype, const void* values, const std::size_t* shape,
                                   std::size_t rank);
[[nodiscard]] Table table_of(std::span<const modelkeep_column> columns, std::size_t rows);

/// The error with the column's name, if there is one, in place of its position.
[[nodiscard]] InvalidCell with_name(InvalidCell error, std::string_view name);

}  // namespace modelkeep::c
