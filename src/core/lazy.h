#pragma once

#include <atomic>
#include <memory>

namespace modelkeep {

/// A value built on first use, from any thread. Threads that race each build one and the first is kept:
/// with no lock to hold, a fork or a failed build leaves nothing stuck.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  template <class Build>
  const T& get(const Build& build) const {
    const T* value = value_.load(std::memory_order_acquire);
    if (value != nullptr) return *value;
    std::unique_ptr<const T> built(new T(build()));  // NOLINT(modernize-make-unique): T need not be movable
    return value_.compare_exchange_strong(value, built.get()) ? *built.release() : *value;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
};

}  // namespace modelkeep
