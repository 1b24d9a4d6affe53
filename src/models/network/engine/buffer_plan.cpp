#include "models/network/engine/buffer_plan.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "core/sizes.h"

namespace modelkeep::network {
namespace {

/// Hands out numbered buffers, each of which grows to the largest value that it ever holds.
class BufferPool {
 public:
  /// Takes the smallest free buffer that is large enough, or else the largest, or else a new one.
  std::size_t take(std::size_t size) {
    if (free_.empty()) {
      sizes_.push_back(size);
      return sizes_.size() - 1;
    }
    auto chosen = free_.lower_bound(size);
    if (chosen == free_.end()) --chosen;
    const std::size_t buffer = chosen->second;
    free_.erase(chosen);
    sizes_[buffer] = std::max(sizes_[buffer], size);
    return buffer;
  }

  void give_back(std::size_t buffer) { free_.emplace(sizes_[buffer], buffer); }
  [[nodiscard]] const std::vector<std::size_t>& sizes() const { return sizes_; }

 private:
  std::vector<std::size_t> sizes_;
  /// From size to buffer.
  std::multimap<std::size_t, std::size_t> free_;
};

}  // namespace

BufferPlan plan_buffers(const Plan& plan, bool holds_input, std::size_t alignment) {
  const std::size_t value_count = plan.steps.size() + 1;
  std::vector<std::size_t> reads_left(value_count);
  for (const PlanStep& step : plan.steps) {
    for (const ValueId input : step.inputs) ++reads_left[input];
  }

  BufferPool pool;
  std::vector<std::optional<std::size_t>> buffer_of(value_count);
  if (holds_input) buffer_of[input_row] = pool.take(plan.input_size);
  for (std::size_t index = 0; index + 1 < plan.steps.size(); ++index) {
    const PlanStep& step = plan.steps[index];
    // The output is placed first, so that it never shares a buffer with an input of the same step.
    buffer_of[index + 1] = pool.take(step.output_size);
    for (const ValueId input : step.inputs) {
      if (--reads_left[input] == 0 && buffer_of[input]) pool.give_back(*buffer_of[input]);
    }
  }

  BufferPlan buffers;
  std::vector<std::size_t> starts;
  for (const std::size_t size : pool.sizes()) {
    starts.push_back(buffers.size);
    buffers.size += ceil_div(size, alignment) * alignment;
  }
  for (const auto& buffer : buffer_of) buffers.offsets.push_back(buffer ? starts[*buffer] : 0);
  return buffers;
}

}  // namespace modelkeep::network
