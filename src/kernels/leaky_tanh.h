#pragma once

#include <cstddef>

namespace modelkeep::kernels {

/// The last stage of a reservoir's usual time step, in one pass:
/// out[i] = leak[i] * tanh(drive[i]) + (1 - leak[i]) * old[i].
void leaky_tanh(const double* drive, const double* leak, const double* old, double* out, std::size_t count);

/// Starts to take `count` values' cache lines from other cores, so that writing them later need not wait.
void prepare_to_write(double* values, std::size_t count);

}  // namespace modelkeep::kernels
