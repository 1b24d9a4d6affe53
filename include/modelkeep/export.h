#pragma once

#include <bit>

/// Marks what a shared build exports. Everything else is hidden.
#define MODELKEEP_API __attribute__((visibility("default")))

/// Marks a method whose result points into its object, so that the compiler warns if the object is a
/// temporary that the result would outlive. Clang has this warning and GCC does not.
#if __has_cpp_attribute(clang::lifetimebound)
#define MODELKEEP_LIFETIME_BOUND [[clang::lifetimebound]]
#else
#define MODELKEEP_LIFETIME_BOUND
#endif

static_assert(std::endian::native == std::endian::little, "modelkeep needs a little-endian host");
