#pragma once

// Checks of what C passes. Each throws InvalidInput, naming the argument.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace modelkeep::c {

[[noreturn]] void refuse(std::string_view argument, std::string problem);
[[noreturn]] void refuse_null(std::string_view argument);

template <class T>
T* required(T* pointer, std::string_view argument) {
  if (pointer == nullptr) refuse_null(argument);
  return pointer;
}

/// Sets the results that were asked for to null or 0, which is how a call that fails leaves them.
template <class... T>
void clear(T*... results) noexcept {
  ((results != nullptr ? void(*results = T{}) : void()), ...);
}

/// Refuses elements that cannot be there: at a null or misaligned address, or more than memory has room for.
void check_elements(const void* data, std::size_t count, std::size_t size, std::size_t alignment,
                    std::string_view argument);

template <class T>
std::span<T> elements(T* data, std::size_t count, std::string_view argument) {
  check_elements(data, count, sizeof(T), alignof(T), argument);
  return {data, count};
}

/// Copies a struct that starts with its own size over the zeros of `known`.
void copy_options(const void* given, std::span<std::byte> known, std::size_t first_size);

/// The caller's options, which may be null, or from an older or newer header. `first_size` is the size that
/// the struct had in the first release.
template <class Options>
Options read_options(const Options* given, std::size_t first_size) {
  Options options{};
  if (given != nullptr) copy_options(given, std::as_writable_bytes(std::span(&options, 1)), first_size);
  return options;
}

}  // namespace modelkeep::c
