#pragma once

#include <nanobind/nanobind.h>

#include <cxxabi.h>

/// The global interpreter lock (GIL), and daemon threads at exit.
///
/// Once the interpreter is shutting down, Python before 3.14 ends any other thread that asks for the GIL, by
/// unwinding its stack. That aborts the process if the stack has C++ frames like ours. So wherever the GIL
/// may be asked for, we catch the unwinding and let the thread sleep until the process ends, as Python 3.14
/// does.
namespace modelkeep::python {

[[noreturn]] void sleep_until_exit() noexcept;

/// Returns `call()`, a call into Python or NumPy that may let go of the GIL and ask for it again.
template <class Call>
auto may_switch_threads(const Call& call) {
  try {
    return call();
  } catch (const abi::__forced_unwind&) {
    sleep_until_exit();
  }
}

/// Lets other Python threads run while it lives.
class ReleasedGil {
 public:
  ReleasedGil() noexcept;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;
  ~ReleasedGil();

 private:
  PyThreadState* thread_;
};

/// Whether the interpreter has begun to shut down. Needs no GIL.
[[nodiscard]] bool is_shutting_down() noexcept;

/// Makes the process wait, briefly, for calls that daemon threads are still in before it destroys the static
/// objects that those use.
void wait_for_calls_at_exit();

}  // namespace modelkeep::python
