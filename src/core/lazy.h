#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace modelkeep {

/// Waits for a turn to build, so that many threads do not each hold a copy. Unlike a mutex it can be
/// cancelled, is not left held by a fork, and lets its holder in again from a callback.
class BuildTurn {
 public:
  explicit BuildTurn(std::atomic<std::uint64_t>& holder);
  BuildTurn(const BuildTurn&) = delete;
  BuildTurn& operator=(const BuildTurn&) = delete;
  ~BuildTurn() { holder_ = 0; }

 private:
  std::atomic<std::uint64_t>& holder_;
};

/// A value built on first use, from any thread. After a build that throws, the next use tries again.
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
    const BuildTurn turn(builder_);
    value = value_.load();
    if (value != nullptr) return *value;
    std::unique_ptr<const T> built(new T(build()));  // NOLINT(modernize-make-unique): T need not be movable
    return value_.compare_exchange_strong(value, built.get()) ? *built.release() : *value;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
  mutable std::atomic<std::uint64_t> builder_ = 0;
};

}  // namespace modelkeep
