#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "modelkeep/work.h"

namespace modelkeep {

/// How code deep inside the library reaches the caller's WorkOptions without having them passed down. Each
/// public function makes a WorkScope, which puts its options in force on this thread until it is destroyed.
/// The functions below, and `parallel_for`, then use them.
///
/// Scopes nest, and an option that the inner one leaves unset is taken from the one around it. A thread of
/// the pool has no callbacks of the caller's: there only `check_cancelled` has an effect.
class WorkScope {
 public:
  /// `options` must outlive the scope.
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

/// Passes a message to the caller's `on_warning`, with control characters escaped.
void warn(std::string_view message);
/// Throws Cancelled if the caller wants the work to end. `parallel_for` calls it between chunks.
void check_cancelled();
/// Calls the caller's `on_progress`, and then `check_cancelled`.
void report_progress(std::uint64_t done, std::uint64_t total);
/// The caller's limit on threads, or 0 for none.
[[nodiscard]] std::size_t thread_limit();

}  // namespace modelkeep
