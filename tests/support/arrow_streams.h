#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "io/arrow/abi.h"

namespace modelkeep::testing {

/// An Arrow array that is written out by hand, with each buffer allocated to its exact size.
struct HandMadeArray {
  std::string format;
  std::int64_t length = 0;
  /// An empty one is passed as a null pointer.
  std::vector<std::vector<char>> buffers = {};
  std::int64_t offset = 0;
  /// Empty, or one array.
  std::vector<HandMadeArray> dictionary = {};
  /// Empty, or the one column of an array of records.
  std::vector<HandMadeArray> children = {};
};

template <class T>
std::vector<char> buffer_of(const std::vector<T>& values) {
  const auto* first = reinterpret_cast<const char*>(values.data());
  return {first, first + (values.size() * sizeof(T))};
}

/// A stream of one column, named "x", which gives the same array `chunks` times and then `status`.
class HandMadeStream {
 public:
  explicit HandMadeStream(HandMadeArray array, int chunks = 1, int status = 0);
  HandMadeStream(const HandMadeStream&) = delete;
  HandMadeStream& operator=(const HandMadeStream&) = delete;
  ~HandMadeStream() = default;

  [[nodiscard]] ArrowArrayStream* get() { return &stream_; }
  /// How many of the structs that it has handed out, itself included, are not yet released.
  [[nodiscard]] int unreleased() const { return unreleased_; }

 private:
  struct Level {
    ArrowSchema schema = {};
    ArrowArray array = {};
    std::vector<const void*> buffers = {};
    /// Its dictionary or its child.
    std::unique_ptr<Level> inner = {};
    ArrowSchema* inner_schema = nullptr;
    ArrowArray* inner_array = nullptr;
  };
  static void describe(const HandMadeArray& source, Level& level);
  template <class T>
  void hand_out(const T& described, T* out);

  HandMadeArray source_;
  Level column_;
  int chunks_;
  int status_;
  int unreleased_ = 0;
  ArrowArrayStream stream_ = {};
};

}  // namespace modelkeep::testing
