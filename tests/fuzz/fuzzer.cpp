// One libFuzzer program for all targets: the variable FUZZ_TARGET names the one to run.

#include <cstdint>
#include <cstdlib>

#include "fuzz/targets.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const char* const name = std::getenv("FUZZ_TARGET");
  static const auto target = modelkeep::fuzz::target_named(name == nullptr ? "" : name);
  target(std::as_bytes(std::span(data, size)));
  return 0;
}
