#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

namespace modelkeep {

/// How a call does its work. The library never prints. It reports through these callbacks, which it calls
/// only on the thread that made the call. An exception from one ends the call and reaches the caller.
struct WorkOptions {
  /// The most threads to use. 0 means one for each CPU that the process may run on, but no more than its
  /// container's CPU quota or the environment variable OMP_NUM_THREADS allows. Answers do not depend on it.
  std::size_t threads = 0;
  /// Told of what did not stop the call but deserves a look, such as a damaged checkpoint that was passed
  /// over. If it is unset, warnings are dropped.
  std::function<void(std::string_view message)> on_warning = {};
  /// Called now and then during long work. The unit, such as rows or bytes, depends on the call.
  std::function<void(std::uint64_t done, std::uint64_t total)> on_progress = {};
  /// Asked often during long work, and while waiting for a pipe, so it should be cheap. Returning true makes
  /// the call throw Cancelled. A save that is cancelled leaves the old file.
  std::function<bool()> should_stop = {};
};

}  // namespace modelkeep
