// XXH3-64 as a table of functions, so that one compiled for the CPU at hand can be chosen at run time.
// xxHash has its own way to do this, but many builds of it leave that part out.
#pragma once

#include <cstddef>
#include <cstdint>

namespace modelkeep {

struct Xxh3 {
  std::uint64_t (*hash)(const void* bytes, std::size_t size);
  /// Returns a state that has seen no bytes, or null if memory ran out. Only this table's functions may use
  /// it.
  void* (*create)();
  void (*destroy)(void* state);
  void (*add)(void* state, const void* bytes, std::size_t size);
  std::uint64_t (*digest)(const void* state);
};

#ifdef __x86_64__
extern const Xxh3 xxh3_avx2;
#endif

}  // namespace modelkeep
