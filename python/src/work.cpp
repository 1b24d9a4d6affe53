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

bool Call::interrupted() {
  if (interruption_) return true;
  const auto now = std::chrono::steady_clock::now();
  if (next_poll_ && now < *next_poll_) return false;
  if (std::exchange(next_poll_, now + poll_interval)) {
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) interruption_ = std::make_exception_ptr(nb::python_error());
  }
  return static_cast<bool>(interruption_);
}

void Call::finish() {
  if (interruption_) std::rethrow_exception(interruption_);
  for (const std::string& message : warnings_) {
    nb::module_::import_("modelkeep._errors").attr("warn")(to_str(message));
  }
}

}  // namespace modelkeep::python
