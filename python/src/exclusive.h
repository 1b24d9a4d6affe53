#pragma once

#include <atomic>
#include <stdexcept>
#include <utility>

#include "work.h"

namespace modelkeep::python {

/// An object for one thread at a time, which the GIL no longer ensures once it is released.
/// A second user gets an error and not a wait, since it may be a signal handler on the same thread.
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
