#include "arguments.h"

#include <fmt/format.h>

#include <algorithm>

#include "modelkeep/error.h"

namespace modelkeep::c {

void refuse(std::string_view argument, std::string problem) {
  throw InvalidInput(std::move(problem), {.field = std::string(argument)});
}

void refuse_null(std::string_view argument) { refuse(argument, "expected a pointer, found NULL"); }

void check_elements(const void* data, std::size_t count, std::size_t size, std::size_t alignment,
                    std::string_view argument) {
  if (count == 0) return;
  std::ptrdiff_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes))
    refuse(argument, fmt::format("{} elements are more than memory can hold", count));
  if ((reinterpret_cast<std::uintptr_t>(required(data, argument)) & (alignment - 1)) != 0)
    refuse(argument, fmt::format("expected an address that is a multiple of {}", alignment));
}

void copy_options(const void* given, std::span<std::byte> known, std::size_t first_size) {
  // No release will have so many options, so a larger size was never set.
  constexpr std::size_t max_size = 1024;
  const std::size_t size = *static_cast<const std::size_t*>(given);
  if (size < first_size || size > max_size)
    refuse("options.size", fmt::format("expected the size of the struct, found {}", size));
  const std::span bytes(static_cast<const std::byte*>(given), size);
  const std::size_t shared = std::min(size, known.size());
  if (std::ranges::any_of(bytes.subspan(shared), [](std::byte byte) { return byte != std::byte{0}; }))
    refuse("options", "a member is set that is newer than this library, which is " MODELKEEP_VERSION);
  std::ranges::copy(bytes.first(shared), known.begin());
}

}  // namespace modelkeep::c
