#include "work.h"

#include <utility>

#include "text.h"

namespace modelkeep::python {
namespace {

// Taking the GIL can mean waiting out another thread's 5 ms turn.
constexpr std::chrono::milliseconds poll_interval(50);

thread_local Call* current = nullptr;

}  // namespace

Call::Call() noexcept : outer_(std::exchange(current, this)) {}

Call::~Call() { current = outer_; }

WorkOptions Call::options(std::size_t threads) {
  return {.threads = threads,
          .on_warning =
              [](std::string_view message) {
                if (current != nullptr) current->warnings_.emplace_back(message);
              },
          .should_stop = [] { return current != nullptr && current->interrupted(); }};
}

void Call::cancel_instead_of_handling_signals() noexcept { current->handles_signals_ = false; }

bool Call::interrupted() {
  if (interruption_ || (is_shutting_down() && !began_in_shutdown_)) return true;
  if (!gil_) return false;
  const auto now = std::chrono::steady_clock::now();
  if (next_poll_ && now < *next_poll_) return false;
  // The first poll only starts the clock, so that a short call never takes the GIL.
  if (std::exchange(next_poll_, now + poll_interval)) {
    if (!handles_signals_) return true;
    take_gil();
    if (PyErr_CheckSignals() != 0) interruption_ = std::make_exception_ptr(nb::python_error());
    release_gil();
  }
  return static_cast<bool>(interruption_);
}

void Call::finish() {
  if (interruption_) std::rethrow_exception(interruption_);
  for (const std::string& message : warnings_) {
    const nb::object warn = nb::module_::import_("modelkeep._errors").attr("warn");
    const nb::str text = to_str(message);
    PyObject* result =
        may_switch_threads([&] { return PyObject_CallFunctionObjArgs(warn.ptr(), text.ptr(), nullptr); });
    if (result == nullptr) throw nb::python_error();
    Py_DECREF(result);
  }
}

}  // namespace modelkeep::python
