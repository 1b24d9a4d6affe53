#pragma once

#include <cstddef>

#include "core/function_ref.h"

namespace modelkeep {

inline constexpr std::size_t max_threads = 1024;

/// Calls `work(part)` once for each part below `parts`, which is from 1 to `max_threads`. The calling thread
/// runs part 0. Each other part is offered to the same thread of the pool every time, so its data stays in
/// that thread's cache. The caller runs any part that has not been started by the time it is free, and all of
/// them if the pool is serving another call.
///
/// While the caller waits for other threads, it calls `while_waiting` about every 20 ms. Neither function may
/// throw. Safe after a fork.
void run_parts(std::size_t parts, FunctionRef<void(std::size_t)> work, FunctionRef<void()> while_waiting);

}  // namespace modelkeep
