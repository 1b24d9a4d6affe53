#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

namespace modelkeep {

/// How a call does its work. The library never prints: it calls these, always on the calling thread.
struct WorkOptions {
  /// The most threads to use. 0 means one for each CPU that the process may run on.
  std::size_t threads = 0;
  std::function<void(std::string_view message)> on_warning = {};
  std::function<void(std::uint64_t done, std::uint64_t total)> on_progress = {};
  /// Polled during long work; returning true makes the call throw Cancelled.
  std::function<bool()> should_stop = {};
};

}  // namespace modelkeep
