#include "gil.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace modelkeep::python {
namespace {

std::atomic<int> threads_without_gil = 0;

void wait_for_calls() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(2);
  while (threads_without_gil > 0 && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

void sleep_until_exit() noexcept {
  while (true) ::pause();
}

ReleasedGil::ReleasedGil() noexcept : thread_(PyEval_SaveThread()) { ++threads_without_gil; }

ReleasedGil::~ReleasedGil() {
  --threads_without_gil;
  may_switch_threads([this] { PyEval_RestoreThread(thread_); });
}

bool is_shutting_down() noexcept { return Py_IsInitialized() == 0; }

void wait_for_calls_at_exit() {
  Py_AtExit(wait_for_calls);
  // A forked child has only the thread that forked, which held the GIL.
  ::pthread_atfork(nullptr, nullptr, [] { threads_without_gil = 0; });
}

}  // namespace modelkeep::python
