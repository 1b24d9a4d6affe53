// Copies many tensors into one block. That is several times faster than a block for each: a
// large block gets huge pages, which cost little to touch for the first time, and the threads can divide it
// evenly whatever the sizes of the tensors.

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/buffer.h"
#include "core/parallel.h"
#include "core/record_walk.h"
#include "core/sizes.h"
#include "core/ties.h"
#include "core/work_scope.h"
#include "modelkeep/state.h"

namespace modelkeep {
namespace {

constexpr std::size_t cache_line = 64;
constexpr std::size_t huge_page = std::size_t{2} << 20U;

/// The bytes of one tensor, and where in the block they go.
struct Piece {
  std::span<const std::byte> bytes;
  std::size_t start;

  [[nodiscard]] std::size_t end() const { return start + bytes.size(); }
};

/// Fills the block from `begin` up to `end`.
void copy_range(const std::vector<Piece>& pieces, std::byte* block, std::size_t begin, std::size_t end) {
  for (auto piece = std::ranges::upper_bound(pieces, begin, {}, &Piece::end);
       piece != pieces.end() && piece->start < end; ++piece) {
    const std::size_t from = std::max(begin, piece->start);
    std::memcpy(block + from, piece->bytes.data() + (from - piece->start),
                std::min(end, piece->end()) - from);
  }
}

}  // namespace

std::vector<Tensor> copy_tensors(std::vector<Tensor> tensors, const WorkOptions& work) {
  const WorkScope scope(work);
  std::vector<const Tensor*> numeric;
  numeric.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    if (tensor.dtype() != DType::text) numeric.push_back(&tensor);
  }
  const std::vector<std::size_t> first = first_with_same_data(numeric);
  std::vector<Piece> pieces;
  pieces.reserve(numeric.size());
  std::vector<std::size_t> starts(numeric.size());
  std::size_t size = 0;
  for (std::size_t index = 0; index < numeric.size(); ++index) {
    starts[index] = first[index] == index ? size : starts[first[index]];
    if (first[index] != index || numeric[index]->size() == 0) continue;
    pieces.push_back({numeric[index]->bytes(), size});
    size = ceil_div(pieces.back().end(), cache_line) * cache_line;
  }

  const std::shared_ptr<std::byte> block = allocate(size);
  parallel_for(size, huge_page,
               [&](std::size_t begin, std::size_t end) { copy_range(pieces, block.get(), begin, end); });

  auto start = starts.begin();
  for (Tensor& tensor : tensors) {
    if (tensor.dtype() != DType::text)
      tensor = {tensor.dtype(), tensor.shape(), block.get() + *start++, block};
  }
  return tensors;
}

Record copy_tensors(const Record& fields, const WorkOptions& work) {
  std::vector<Tensor> tensors;
  visit_values(fields, [&](const Value& value, Trail /*trail*/) {
    if (value.type() == ValueType::tensor) tensors.push_back(value.tensor());
  });
  tensors = copy_tensors(std::move(tensors), work);
  auto next = tensors.begin();
  return replace_values(fields, [&](const Value& value, Trail /*trail*/) {
    return value.type() == ValueType::tensor ? std::optional<Value>(std::move(*next++)) : std::nullopt;
  });
}

}  // namespace modelkeep
