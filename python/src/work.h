#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <cstddef>
#include <exception>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "gil.h"
#include "modelkeep/work.h"

namespace modelkeep::python {

namespace nb = nanobind;

/// One call into the library, which runs with the GIL released. Warnings are gathered, to be issued when the
/// call is over. Python runs its signal handlers only with the GIL, so whenever the library asks whether to
/// stop, and at most every 50 ms, the call takes the GIL to let it. If a handler raises, as that of Ctrl-C
/// does, the work is cancelled and that exception is raised in place of Cancelled.
class Call {
 public:
  Call() noexcept;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call();

  /// Options that report to whichever Call is under way on the thread, so they may be kept for later calls.
  [[nodiscard]] static WorkOptions options(std::size_t threads);
  /// Makes the call under way on this thread end with Cancelled when it would first have run the handlers.
  static void cancel_instead_of_handling_signals() noexcept;
  /// These bracket the work.
  void release_gil() noexcept { gil_.emplace(); }
  void take_gil() noexcept { gil_.reset(); }
  /// Raises what a signal handler raised, or else issues the warnings. Needs the GIL.
  void finish();

 private:
  bool interrupted();

  Call* outer_;
  std::optional<ReleasedGil> gil_;
  /// Only the thread that shuts the interpreter down can begin a call then, and it must be left to finish.
  bool began_in_shutdown_ = is_shutting_down();
  bool handles_signals_ = true;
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
    std::exception_ptr failure;
    call.release_gil();
    try {
      result.emplace(work());
    } catch (...) {
      failure = std::current_exception();
    }
    call.take_gil();
    // This is outside the handler, because the unwinding that gil.h describes cannot be caught inside one.
    call.finish();
    if (failure) std::rethrow_exception(failure);
    return std::move(*result);
  }
}

}  // namespace modelkeep::python
