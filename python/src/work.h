#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <cstddef>
#include <exception>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "modelkeep/work.h"

namespace modelkeep::python {

namespace nb = nanobind;

/// One call into the library. It gathers warnings, and runs Python's signal handlers now and then.
class Call {
 public:
  Call() noexcept;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  /// Options that report to whichever Call is under way on the thread, so they may be kept for later calls.
  [[nodiscard]] static WorkOptions options(std::size_t threads);
  /// Raises what a signal handler raised, or else issues the warnings. Needs the GIL.
  void finish();

 private:
  bool interrupted();

  Call* outer_;
  std::vector<std::string> warnings_;
  std::optional<std::chrono::steady_clock::time_point> next_poll_;
  std::exception_ptr interruption_;
};

/// Runs `work`, which must not touch Python, with the GIL released.
template <class Work>
auto without_gil(const Work& work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    without_gil([&] {
      work();
      return true;
    });
  } else {
    Call call;
    std::optional<decltype(work())> result;
    try {
      const nb::gil_scoped_release released;
      result.emplace(work());
    } catch (...) {
      call.finish();
      throw;
    }
    call.finish();
    return std::move(*result);
  }
}

}  // namespace modelkeep::python
