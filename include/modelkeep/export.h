#pragma once

#include <bit>

/// Marks what a shared build exports. Everything else is hidden.
#define MODELKEEP_API __attribute__((visibility("default")))

static_assert(std::endian::native == std::endian::little, "modelkeep needs a little-endian host");
