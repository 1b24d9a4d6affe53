#include "models/text_index.h"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <random>

namespace modelkeep {
namespace {

std::uint64_t seed_of_this_process() {
  static const std::uint64_t seed = [] {
    std::random_device device;
    return (std::uint64_t{device()} << 32U) | device() | 1U;
  }();
  return seed;
}

}  // namespace

TextIndex::TextIndex(std::span<const std::string> terms)
    : terms_(terms),
      seed_(seed_of_this_process()),
      slots_(std::bit_ceil((2 * terms.size()) + 2)),
      shift_(64 - std::countr_zero(slots_.size())) {
  for (std::uint32_t position = 0; position < terms_.size(); ++position) {
    const std::string_view term = terms_[position];
    longest_ = std::max(longest_, term.size());
    const std::uint64_t key = key_of(term);
    Slot& slot = slots_[slot_for(term, key, home_of(term, key))];
    if (slot.position != absent && !first_repeat_) first_repeat_ = position;
    slot = {key, static_cast<std::uint32_t>(term.size()), position};
  }
}

std::uint64_t TextIndex::hash_of(std::string_view term) const {
  return XXH3_64bits_withSeed(term.data(), term.size(), seed_);
}

}  // namespace modelkeep
