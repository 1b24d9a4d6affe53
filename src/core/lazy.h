#pragma once

#include <atomic>
#include <memory>

namespace modelkeep {

/// Who is building a Lazy's value: the ID of a process and of a thread in it, or zeros for nobody.
struct alignas(8) LazyBuilder {
  int process = 0;
  int thread = 0;
};

/// The lock under which a Lazy is built, so that many threads do not each build, and hold, a large value.
/// A mutex would not do, for three reasons: waiting must be cancellable, a child that is forked during a
/// build must not find it locked for ever, and a callback within the build may need the same value.
class BuildTurn {
 public:
  /// Waits until no other thread of this process is building. Throws Cancelled.
  explicit BuildTurn(std::atomic<LazyBuilder>& builder);
  BuildTurn(const BuildTurn&) = delete;
  BuildTurn& operator=(const BuildTurn&) = delete;
  ~BuildTurn() { builder_ = LazyBuilder{}; }

 private:
  std::atomic<LazyBuilder>& builder_;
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
    // A callback within `build` may have built the value already, and then that one stays.
    return value_.compare_exchange_strong(value, built.get()) ? *built.release() : *value;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
  mutable std::atomic<LazyBuilder> builder_ = LazyBuilder{};
};

}  // namespace modelkeep
