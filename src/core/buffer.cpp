#include "core/buffer.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <limits>
#include <new>

#include "core/dtype.h"
#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep {

std::shared_ptr<std::byte> allocate(std::size_t bytes) {
  constexpr std::size_t cache_line = 64;
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  if (bytes > std::numeric_limits<std::size_t>::max() / 2) throw std::bad_alloc();

  // The block is aligned by hand because malloc reuses freed blocks, whereas posix_memalign maps fresh pages,
  // which are slow to touch for the first time.
  const std::size_t alignment = bytes >= 2 * huge_page ? huge_page : cache_line;
  std::size_t room = bytes + alignment;
  void* start = std::malloc(room);
  if (start == nullptr) throw std::bad_alloc();
  const std::shared_ptr<void> block(start, &std::free);
  std::align(alignment, bytes, start, room);
#ifdef MADV_HUGEPAGE
  if (alignment == huge_page) ::madvise(start, bytes - (bytes % huge_page), MADV_HUGEPAGE);
#endif
  return {block, static_cast<std::byte*>(start)};
}

std::shared_ptr<std::byte> allocate(DType dtype, const Shape& shape) {
  const auto bytes = byte_size(dtype, shape);
  if (!bytes) throw InvalidInput("a tensor of shape " + shape_text(shape) + " is too large");
  return allocate(*bytes);
}

}  // namespace modelkeep
