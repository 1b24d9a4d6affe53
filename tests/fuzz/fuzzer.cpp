// One libFuzzer program for all targets. The variable FUZZ_TARGET names the target, FUZZ_STAGE is "parse" or
// "run", and FUZZ_WORDS is the path of a dictionary.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "core/work_scope.h"
#include "fuzz/exercise.h"
#include "fuzz/mutation.h"
#include "fuzz/targets.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace {

const char* setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

const modelkeep::fuzz::Target& chosen_target() {
  static const modelkeep::fuzz::Target& target = modelkeep::fuzz::target_named(setting("FUZZ_TARGET"));
  return target;
}

/// Tells run.py how many inputs got through the parser.
struct Tally {
  std::size_t accepted = 0;
  ~Tally() { (void)std::fprintf(stderr, "stat::accepted: %zu\n", accepted); }
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const bool runs = std::string_view(setting("FUZZ_STAGE")) == "run";
  static const modelkeep::WorkOptions one_thread{.threads = 1};
  static Tally tally;
  const modelkeep::WorkScope scope(one_thread);
  const modelkeep::fuzz::Input input = std::as_bytes(std::span(data, size));
  if (runs) {
    chosen_target().run(input);
    return 0;
  }
  const bool accepted = chosen_target().parse(input);
  tally.accepted += accepted ? 1 : 0;
  // -1 keeps an input out of the corpus. A corpus full of refused inputs would breed little else.
  return accepted || modelkeep::fuzz::position_for(input, 64) == 0 ? 0 : -1;
}

// The linker puts this in place of the function by which libFuzzer notes the two sides of every memcmp. That
// is a third of the time of some parsers, and the dictionary already has their words.
extern "C" void ignore_comparison(void* /*caller*/, const void* /*left*/, const void* /*right*/,
                                  std::size_t /*size*/, int /*result*/) {}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  static modelkeep::fuzz::Mutator mutator(chosen_target(), setting("FUZZ_WORDS"), LLVMFuzzerMutate);
  return mutator.change({data, max_size}, size, seed);
}
// NOLINTEND(readability-identifier-naming)
