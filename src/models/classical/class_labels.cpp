#include "models/classical/class_labels.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/text.h"
#include "models/classical/learned.h"

namespace modelkeep {
namespace {

void require_distinct(Fields& fields, std::string_view name, const Tensor& labels, std::size_t begin,
                      std::size_t end) {
  std::vector<std::size_t> order(end - begin);
  std::iota(order.begin(), order.end(), begin);
  const auto key = [&](std::size_t index) { return label_bytes(labels, index); };
  std::ranges::stable_sort(order, {}, key);
  const auto repeat = std::ranges::adjacent_find(order, {}, key);
  if (repeat != order.end()) refuse_element(fields, name, repeat[1], "a label that is not already listed");
}

/// Copies the labels at `positions`. The size is a template argument so that each copy is a single move.
template <std::size_t Size>
void gather(const std::byte* labels, std::span<const std::size_t> positions, std::byte* out) {
  for (const std::size_t position : positions) {
    std::memcpy(out, labels + position * Size, Size);
    out += Size;
  }
}

void gather_numbers(const Tensor& labels, std::span<const std::size_t> positions, std::byte* out) {
  const std::byte* const from = labels.bytes().data();
  switch (dtype_bits(labels.dtype())) {
    case 8: return gather<1>(from, positions, out);
    case 16: return gather<2>(from, positions, out);
    case 32: return gather<4>(from, positions, out);
    default: return gather<8>(from, positions, out);
  }
}

}  // namespace

std::string_view label_bytes(const Tensor& labels, std::size_t index) {
  if (labels.dtype() == DType::text) return labels.values<std::string>()[index];
  const std::size_t size = dtype_bits(labels.dtype()) / 8;
  return text_of(labels.bytes().subspan(index * size, size));
}

ClassLabels::ClassLabels(Fields& fields, std::string_view name, bool grouped)
    : tensor_(fields.tensor(name)), grouped_(grouped), offsets_{0, tensor_.size()} {
  if (tensor_.rank() != 1 || size() == 0 || dtype_bits(tensor_.dtype()) % 8 != 0) {
    fields.refuse(name, "a rank-1 tensor of labels");
  }
  if (grouped) offsets_ = group_offsets(fields, "class_counts", any_extent, 1, size());
  for (std::size_t output = 0; output < outputs(); ++output) {
    require_distinct(fields, name, tensor_, offset(output), offset(output + 1));
  }
}

Tensor ClassLabels::predict(const Block& rows, const BlockPlan& plan,
                            FunctionRef<void(const RowBlock&, std::size_t*)> choose) const {
  Shape shape = with_output_axis(rows.rows(), output_axis());
  const auto for_each_choice = [&](const auto& store) {
    for_each_block(rows, plan, [&](const RowBlock& block) {
      const Scratch<std::size_t> positions(block.count * outputs());
      choose(block, positions.data());
      store(block.first * outputs(), std::span(positions.data(), block.count * outputs()));
    });
  };
  if (tensor_.dtype() == DType::text) {
    std::vector<std::string> texts(shape[0] * outputs());
    const auto labels = tensor_.values<std::string>();
    for_each_choice([&](std::size_t at, std::span<const std::size_t> positions) {
      for (const std::size_t position : positions) texts[at++] = labels[position];
    });
    return {std::move(texts), std::move(shape)};
  }
  const std::shared_ptr<std::byte> memory = allocate(tensor_.dtype(), shape);
  for_each_choice([&](std::size_t at, std::span<const std::size_t> positions) {
    gather_numbers(tensor_, positions, memory.get() + at * (dtype_bits(tensor_.dtype()) / 8));
  });
  return {tensor_.dtype(), std::move(shape), memory.get(), memory};
}

}  // namespace modelkeep
