#include "io/checksum.h"

#include <xxhash.h>
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>  // Makes XXH3_64bits choose its instructions at run time.
#endif

#include <array>
#include <new>

namespace modelkeep {
namespace {

/// xxHash chooses its instructions at the first long input, which two threads must not do at the same time.
void choose_instructions_once() {
  [[maybe_unused]] static const std::uint64_t chosen = [] {
    const std::array<char, 1024> zeros = {};
    return XXH3_64bits(zeros.data(), zeros.size());
  }();
}

}  // namespace

std::uint64_t checksum_of(std::span<const std::byte> bytes) {
  choose_instructions_once();
  return XXH3_64bits(bytes.data(), bytes.size());
}

RunningChecksum::RunningChecksum() : state_(XXH3_createState(), XXH3_freeState) {
  if (!state_) throw std::bad_alloc();
  choose_instructions_once();
  XXH3_64bits_reset(state_.get());
}

void RunningChecksum::add(std::span<const std::byte> bytes) {
  XXH3_64bits_update(state_.get(), bytes.data(), bytes.size());
}

std::uint64_t RunningChecksum::value() const { return XXH3_64bits_digest(state_.get()); }

}  // namespace modelkeep
