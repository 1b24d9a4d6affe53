#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "modelkeep/work.h"

namespace modelkeep {

/// Puts a public call's options in force on this thread, for the functions below and for `parallel_for`.
/// What `options` leaves unset is inherited from the enclosing scope. Pool threads inherit only cancelling.
class WorkScope {
 public:
  explicit WorkScope(const WorkOptions& options) noexcept;
  explicit WorkScope(WorkOptions&&) = delete;
  WorkScope(const WorkScope&) = delete;
  WorkScope& operator=(const WorkScope&) = delete;
  ~WorkScope();

  /// The innermost setting of an option, or null.
  template <class T>
  static const T* setting(T WorkOptions::* option);

 private:
  const WorkOptions* options_;
  const WorkScope* outer_;
};

void warn(std::string_view message);
/// Throws Cancelled if the caller wants the work to end. `parallel_for` calls it between chunks.
void check_cancelled();
/// Also checks for cancelling.
void report_progress(std::uint64_t done, std::uint64_t total);
/// The caller's limit on threads, or 0 for none.
[[nodiscard]] std::size_t thread_limit();

}  // namespace modelkeep
