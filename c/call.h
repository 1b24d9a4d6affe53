#pragma once

// The border between C and C++. Every function of the C API that can fail does its work inside `guarded`,
// which turns exceptions into codes and collects the warnings.

#include <cstddef>
#include <memory>

#include "modelkeep/c.h"
#include "modelkeep/work.h"

namespace modelkeep::c {

/// One call from C, and the report that it may leave. A call with nothing to say allocates nothing.
class Call {
 public:
  explicit Call(modelkeep_report** destination) noexcept : destination_(destination) {}
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() = default;

  /// Options that send warnings to the report. They must not outlive the call.
  [[nodiscard]] WorkOptions work(std::size_t threads);

  // Either of these ends the call, and hands the report over.
  modelkeep_code succeed() noexcept;
  /// Reports the exception that is being handled.
  modelkeep_code fail() noexcept;

 private:
  struct Report;
  Report& report();
  modelkeep_code fail(modelkeep_code code, const char* message, std::size_t row = 0) noexcept;

  modelkeep_report** destination_;
  std::unique_ptr<modelkeep_report, void (*)(modelkeep_report*)> report_{nullptr, modelkeep_report_free};

  friend void ::modelkeep_report_free(modelkeep_report* report);
};

template <class Body>
modelkeep_code guarded(modelkeep_report** report, const Body& body) noexcept {
  Call call(report);
  try {
    body(call);
    return call.succeed();
  } catch (...) {
    return call.fail();
  }
}

}  // namespace modelkeep::c
