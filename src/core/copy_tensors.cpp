// Copies all of a record's tensors into one block. That is several times faster than a block for each: a
// large block gets huge pages, which cost little to touch for the first time, and the threads can divide it
// evenly whatever the sizes of the tensors.

#include <algorithm>
#include <cstring>
#include <span>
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

Record copy_tensors(const Record& fields, const WorkOptions& work) {
  const WorkScope scope(work);
  std::vector<Piece> pieces;
  std::vector<std::size_t> starts_in_order;
  MapByData<std::size_t> starts;
  std::size_t size = 0;
  visit_values(fields, [&](const Value& value, Trail /*trail*/) {
    if (!holds_numbers(value)) return;
    const auto [start, is_new] = starts.try_emplace(&value.tensor(), size);
    starts_in_order.push_back(start->second);
    if (!is_new) return;
    pieces.push_back({value.tensor().bytes(), size});
    size = ceil_div(pieces.back().end(), cache_line) * cache_line;
  });

  const std::shared_ptr<std::byte> block = allocate(size);
  parallel_for(size, huge_page,
               [&](std::size_t begin, std::size_t end) { copy_range(pieces, block.get(), begin, end); });

  auto next_start = starts_in_order.begin();
  return replace_values(fields, [&](const Value& value, Trail /*trail*/) -> std::optional<Value> {
    if (value.type() != ValueType::tensor || value.tensor().dtype() == DType::text) return std::nullopt;
    // An empty tensor is made anew too, or it would keep its old owner alive.
    const std::size_t start = holds_numbers(value) ? *next_start++ : 0;
    return Tensor(value.tensor().dtype(), value.tensor().shape(), block.get() + start, block);
  });
}

}  // namespace modelkeep
