#include "io/checksum.h"

#include <new>

#include "io/xxh3_table.h"

namespace modelkeep {
namespace {

const Xxh3& fastest_xxh3() {
#ifdef __x86_64__
  static const bool has_avx2 = [] {
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx2") != 0;
  }();
  if (has_avx2) return xxh3_avx2;
#endif
  return xxh3_of_this_file;  // The library's own, with SSE2 or NEON.
}

}  // namespace

std::uint64_t checksum_of(std::span<const std::byte> bytes) {
  return fastest_xxh3().hash(bytes.data(), bytes.size());
}

RunningChecksum::RunningChecksum() : state_(fastest_xxh3().create(), fastest_xxh3().destroy) {
  if (!state_) throw std::bad_alloc();
}

void RunningChecksum::add(std::span<const std::byte> bytes) {
  fastest_xxh3().add(state_.get(), bytes.data(), bytes.size());
}

std::uint64_t RunningChecksum::value() const { return fastest_xxh3().digest(state_.get()); }

}  // namespace modelkeep
