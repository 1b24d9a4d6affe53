#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>

namespace modelkeep {

/// How many threads to use when the caller has not said: the least of the CPUs that this thread may run on,
/// the CPU quota of the process's container, and OMP_NUM_THREADS, which joblib and Dask set in their workers.
/// The last two are read once in each process, at the first call.
[[nodiscard]] std::size_t default_thread_count();

/// The tightest CPU quota of a process's control group and of those around it, rounded up to whole CPUs.
/// `process` is its folder under /proc.
[[nodiscard]] std::optional<std::size_t> cpu_quota(const std::filesystem::path& process);

}  // namespace modelkeep
