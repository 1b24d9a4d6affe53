#include "core/work_scope.h"

#include "modelkeep/error.h"

namespace modelkeep {
namespace {

thread_local const WorkScope* innermost = nullptr;

}  // namespace

WorkScope::WorkScope(const WorkOptions& options) noexcept : options_(&options), outer_(innermost) {
  innermost = this;
}

WorkScope::~WorkScope() { innermost = outer_; }

template <class T>
const T* WorkScope::setting(T WorkOptions::* option) {
  for (const WorkScope* scope = innermost; scope != nullptr; scope = scope->outer_) {
    if (const T& value = scope->options_->*option; static_cast<bool>(value)) return &value;
  }
  return nullptr;
}

// For code in other files that passes progress on to the caller.
template const decltype(WorkOptions::on_progress)* WorkScope::setting(
    decltype(WorkOptions::on_progress) WorkOptions::*);

void warn(std::string_view message) {
  if (const auto* callback = WorkScope::setting(&WorkOptions::on_warning)) (*callback)(printable(message));
}

void check_cancelled() {
  const auto* should_stop = WorkScope::setting(&WorkOptions::should_stop);
  if (should_stop != nullptr && (*should_stop)()) throw Cancelled("cancelled");
}

void report_progress(std::uint64_t done, std::uint64_t total) {
  if (const auto* callback = WorkScope::setting(&WorkOptions::on_progress)) (*callback)(done, total);
  check_cancelled();
}

std::size_t thread_limit() {
  const std::size_t* threads = WorkScope::setting(&WorkOptions::threads);
  return threads == nullptr ? 0 : *threads;
}

}  // namespace modelkeep
