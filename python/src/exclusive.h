#pragma once

#include <atomic>
#include <stdexcept>
#include <utility>

#include "work.h"

namespace modelkeep::python {

/// Guards a C++ object that only one call may use at a time. The GIL does not ensure that, because calls
/// release it. A second call raises RuntimeError rather than waiting: it may come from a signal handler that
/// runs inside the first call, on the same thread, and would then wait for ever.
template <class T>
class Exclusive {
 public:
  explicit Exclusive(T value) : value_(std::move(value)) {}

  template <class Work>
  auto use(const Work& work) {
    return without_gil([&] {
      const Claim claim(busy_);
      return work(value_);
    });
  }

 private:
  class Claim {
   public:
    explicit Claim(std::atomic<bool>& busy) : busy_(busy) {
      if (busy_.exchange(true))
        throw std::runtime_error("another call is using this object; it takes one at a time");
    }
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim() { busy_ = false; }

   private:
    std::atomic<bool>& busy_;
  };

  T value_;
  std::atomic<bool> busy_ = false;
};

}  // namespace modelkeep::python
