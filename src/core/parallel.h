#pragma once

#include <cstddef>

#include "core/function_ref.h"

namespace modelkeep {

/// How many threads `parallel_for` may use: the caller's limit, or else `default_thread_count()`.
[[nodiscard]] std::size_t thread_count();

/// Calls `body(begin, end)` for [0, grain), [grain, 2 grain) and so on up to `count`: the same chunks
/// whatever the number of threads. The calling thread takes part, and works alone while the pool is
/// busy with another call. If chunks throw, the error of the earliest is rethrown. Safe after a fork.
void parallel_for(std::size_t count, std::size_t grain, FunctionRef<void(std::size_t, std::size_t)> body);

}  // namespace modelkeep
