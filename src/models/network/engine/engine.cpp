// Runs a plan. The samples are cut into batches, which the threads share, and one thread takes a batch
// through every step before it starts the next, so that the values between steps stay in its cache.

#include "models/network/engine/engine.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/numbers.h"
#include "core/parallel.h"
#include "core/sizes.h"
#include "core/work_scope.h"
#include "kernels/row_math.h"
#include "modelkeep/error.h"
#include "models/classical/blocks.h"
#include "models/network/engine/buffer_plan.h"
#include "models/network/engine/operation.h"
#include "models/network/engine/working_memory.h"
#include "models/rows.h"

namespace modelkeep::network {
namespace {

// Samples pass through all steps in batches small enough to stay in the second-level cache,
// unless the weights do not fit there either: then reading them less often matters more.
constexpr std::size_t cached_batch_bytes = std::size_t{192} << 10U;
constexpr std::size_t cached_weight_bytes = std::size_t{768} << 10U;
constexpr std::size_t large_batch_bytes = std::size_t{4} << 20U;
constexpr std::size_t max_batch_samples = 96;
constexpr double multiplications_per_task = 1'000'000;
// Below this, waking another thread costs more than sharing the rows of each product with it saves.
constexpr double least_work_to_share_steps = 2'000'000;
constexpr std::size_t max_output_values = std::size_t{1} << 32U;

template <class T>
void convert(const TensorView& input, std::size_t first, std::size_t count, T* out) {
  const auto narrow = [](double value) { return static_cast<T>(value); };
  if (input.dtype() == DType::f64) {
    std::ranges::transform(input.values<double>().subspan(first, count), out, narrow);
    return;
  }
  std::array<double, 512> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (std::size_t done = 0; done < count; done += buffer.size()) {
    const auto part = std::span(buffer).first(std::min(buffer.size(), count - done));
    copy_as_doubles(input, first + done, part);
    std::ranges::transform(part, out + done, narrow);
  }
}

template <class T>
class TypedEngine {
 public:
  TypedEngine(const Plan& plan, PackedWeights& packed, bool requires_finite)
      : requires_finite_(requires_finite),
        output_shape_(plan.output_shape),
        input_size_(plan.input_size),
        buffers_(plan_buffers(plan, false, line_values)),
        buffers_with_input_(plan_buffers(plan, true, line_values)) {
    std::size_t weight_count = 0;
    std::size_t largest_step = 1;
    for (const PlanStep& step : plan.steps) {
      Stage stage{std::visit([&](const auto& op) { return prepare<T>(op, step, packed); }, step.op),
                  step.inputs,
                  step.activation,
                  step.output_size,
                  step.first_column,
                  work_of(step) >= multiplications_per_task};
      if (stage.operation.activates) stage.activation.each = {};
      work_ += work_of(step);
      weight_count = std::max(weight_count, stage.operation.weight_count);
      largest_step = std::max(largest_step, step.output_size);
      max_inputs_ = std::max(max_inputs_, step.inputs.size());
      scratch_per_sample_ = std::max(scratch_per_sample_, stage.operation.scratch_per_sample);
      scratch_extra_ = std::max(scratch_extra_, stage.operation.scratch_extra);
      stages_.push_back(std::move(stage));
    }
    const std::size_t budget =
        weight_count * sizeof(T) > cached_weight_bytes ? large_batch_bytes : cached_batch_bytes;
    // The budget is for one of a chain's two buffers, so a graph counts half of all that it has. But only a
    // few steps' values need to be in the cache at once: the others just wait for a distant reader.
    const std::size_t held = std::max(buffers_.size / 2, largest_step);
    const std::size_t in_use = std::min(held, 8 * largest_step);
    const std::size_t fitting = std::min(budget / sizeof(T) / (in_use + scratch_per_sample_),
                                         large_batch_bytes / sizeof(T) / (held + scratch_per_sample_));
    batch_ = std::clamp<std::size_t>(fitting, 1, max_batch_samples);
    sparse_batch_ = batch_;
    if (input_size_ > large_batch_bytes / sizeof(T)) batch_ = 1;
    if (batch_ > tile_height) batch_ -= batch_ % tile_height;
    batches_per_task_ =
        static_cast<std::size_t>(std::ceil(multiplications_per_task / (work_ * static_cast<double>(batch_))));
  }

  Tensor operator()(const Block& input, std::size_t samples) const {
    const std::size_t output_size = stages_.back().output_size;
    if (samples > max_output_values / output_size) {
      throw InvalidInput(
          fmt::format("{} rows of {} outputs each pass the limit of {} values; run fewer at a time", samples,
                      output_size, max_output_values));
    }
    Shape shape{samples};
    shape.insert(shape.end(), output_shape_.begin(), output_shape_.end());
    TensorBuffer<T> output(std::move(shape));
    const std::size_t batch = input.sparse() != nullptr ? sparse_batch_ : batch_;
    const std::size_t task = batches_per_task_ * batch;
    const bool shares_steps =
        samples <= task && work_ * static_cast<double>(samples) >= least_work_to_share_steps;
    const std::size_t threads = shares_steps ? thread_count() : 1;
    parallel_for(samples, task, [&](std::size_t begin, std::size_t end) {
      for (std::size_t first = begin; first < end; first += batch) {
        run_batch(input, first, std::min(batch, end - first), threads, output.data() + first * output_size);
      }
    });
    return std::move(output).finish();
  }

 private:
  static constexpr std::size_t line_bytes = 64;
  static constexpr std::size_t line_values = line_bytes / sizeof(T);

  /// A step of the plan, prepared to run.
  struct Stage {
    Operation<T> operation;
    std::vector<ValueId> inputs;
    /// What the operation does not apply itself.
    Activation activation;
    std::size_t output_size;
    std::optional<std::size_t> first_column;
    /// Whether one sample takes so long that the caller should get a chance to cancel first.
    bool is_long;
  };

  /// Throws InvalidCell for the first value of these samples that is not finite.
  void check_finite(const Block& input, std::size_t first, std::size_t samples) const {
    try {
      if (input.sparse() != nullptr) {
        for_each_block(input.sparse()->slice(first, first + samples), {.takes_sparse = true},
                       [](const RowBlock&) {});
      } else {
        const std::size_t row_bytes = input_size_ * dtype_bits(input.dense()->dtype()) / 8;
        require_finite({input.dense()->dtype(),
                        {samples, input_size_},
                        input.dense()->bytes().data() + first * row_bytes});
      }
    } catch (const InvalidCell& error) {
      throw InvalidCell(error.problem(), first + error.row(), error.column());
    }
  }

  void run_batch(const Block& input, std::size_t first, std::size_t samples, std::size_t threads,
                 T* output) const {
    const Tensor* const dense = input.dense();
    const bool converted = dense != nullptr && dense->dtype() != dtype_of<T>;
    const BufferPlan& buffers = converted ? buffers_with_input_ : buffers_;
    // Working memory holds the pointers to the current step's inputs, then the buffers, then the scratch.
    const std::size_t pointer_bytes = ceil_div(max_inputs_ * sizeof(T*), line_bytes) * line_bytes;
    const std::size_t value_count = samples * (buffers.size + scratch_per_sample_) + scratch_extra_;
    const auto memory = working_memory(MemoryUse::batch, pointer_bytes + value_count * sizeof(T));
    const auto inputs = reinterpret_cast<const T**>(memory.get());
    T* const values = reinterpret_cast<T*>(memory.get() + pointer_bytes);
    T* const scratch = values + samples * buffers.size;
    const auto buffer_of = [&](ValueId value) { return values + samples * buffers.offsets[value]; };

    if (converted) convert(*dense, first * input_size_, samples * input_size_, buffer_of(input_row));
    const T* rows = converted ? buffer_of(input_row) : nullptr;
    if (dense != nullptr && !converted) rows = dense->values<T>().data() + first * input_size_;
    for (std::size_t index = 0; index < stages_.size(); ++index) {
      const Stage& stage = stages_[index];
      if (stage.is_long) check_cancelled();
      std::ranges::transform(stage.inputs, inputs,
                             [&](ValueId value) { return value == input_row ? rows : buffer_of(value); });
      T* const out = index + 1 == stages_.size() ? output : buffer_of(index + 1);
      try {
        if (index == 0 && dense == nullptr) {
          stage.operation.run_sparse(input.sparse()->slice(first, first + samples).listed(), out);
        } else {
          stage.operation.run({samples, inputs[0], out, scratch, {inputs, stage.inputs.size()}, threads});
        }
      } catch (const InvalidCell& error) {
        const std::size_t row = first + error.row();
        if (stage.first_column) throw InvalidCell(error.problem(), row, *stage.first_column + error.column());
        throw InvalidInput(error.problem(), {.field = fmt::format("row {}", row)});
      }
      // The first step has brought the input into the cache, so it is quicker to check now than before.
      if (index == 0 && requires_finite_) check_finite(input, first, samples);
      activate(stage.activation, out, samples * stage.output_size);
    }
  }

  bool requires_finite_;
  std::vector<Stage> stages_;
  Shape output_shape_;
  std::size_t input_size_;
  BufferPlan buffers_;
  /// For input of another dtype, which is converted into a buffer first.
  BufferPlan buffers_with_input_;
  double work_ = 0;
  std::size_t max_inputs_ = 1;
  std::size_t scratch_per_sample_ = 0;
  std::size_t scratch_extra_ = 0;
  std::size_t batch_ = 1;
  std::size_t sparse_batch_ = 1;
  std::size_t batches_per_task_ = 1;
};

}  // namespace

Engine make_engine(const Plan& plan, PackedWeights& packed, bool requires_finite) {
  if (plan.dtype == DType::f64) return TypedEngine<double>(plan, packed, requires_finite);
  return TypedEngine<float>(plan, packed, requires_finite);
}

bool takes_sparse_rows(const Plan& plan) {
  const auto reads_input = [](const PlanStep& step) {
    return std::ranges::count(step.inputs, input_row) > 0;
  };
  if (!is_plain_product_of_input(plan.steps.front()) || std::ranges::count_if(plan.steps, reads_input) > 1)
    return false;
  const Tensor& weights = std::get<Product>(plan.steps.front().op).weights;
  return plan.dtype == DType::f64
             ? kernels::all_below(weights.values<double>().data(), weights.size(), infinity)
             : kernels::all_below(weights.values<float>().data(), weights.size(), infinity);
}

}  // namespace modelkeep::network
