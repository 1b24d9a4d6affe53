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
#include "core/parallel.h"
#include "core/sizes.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/network/engine/buffer_plan.h"
#include "models/network/engine/operation.h"
#include "models/network/engine/working_memory.h"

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
  TypedEngine(const Plan& plan, PackedWeights& packed)
      : output_shape_(plan.output_shape),
        input_size_(plan.input_size),
        buffers_(plan_buffers(plan, false, line_values)),
        buffers_with_input_(plan_buffers(plan, true, line_values)) {
    std::size_t weight_count = 0;
    // The batch's budget is for one of a chain's two buffers, so a graph counts half of all that it has.
    std::size_t sample_values = buffers_.size / 2;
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
      sample_values = std::max(sample_values, step.output_size);
      max_inputs_ = std::max(max_inputs_, step.inputs.size());
      scratch_per_sample_ = std::max(scratch_per_sample_, stage.operation.scratch_per_sample);
      scratch_extra_ = std::max(scratch_extra_, stage.operation.scratch_extra);
      stages_.push_back(std::move(stage));
    }
    const std::size_t budget =
        weight_count * sizeof(T) > cached_weight_bytes ? large_batch_bytes : cached_batch_bytes;
    const std::size_t fitting = budget / sizeof(T) / (sample_values + scratch_per_sample_);
    batch_ = std::clamp<std::size_t>(fitting, 1, max_batch_samples);
    if (input_size_ > large_batch_bytes / sizeof(T)) batch_ = 1;
    if (batch_ > tile_height) batch_ -= batch_ % tile_height;
    batches_per_task_ =
        static_cast<std::size_t>(std::ceil(multiplications_per_task / (work_ * static_cast<double>(batch_))));
  }

  Tensor operator()(const TensorView& input, std::size_t samples) const {
    const std::size_t output_size = stages_.back().output_size;
    if (samples > max_output_values / output_size) {
      throw InvalidInput(
          fmt::format("{} rows of {} outputs each pass the limit of {} values; run fewer at a time", samples,
                      output_size, max_output_values));
    }
    Shape shape{samples};
    shape.insert(shape.end(), output_shape_.begin(), output_shape_.end());
    TensorBuffer<T> output(std::move(shape));
    const std::size_t task = batches_per_task_ * batch_;
    const bool shares_steps =
        samples <= task && work_ * static_cast<double>(samples) >= least_work_to_share_steps;
    const std::size_t threads = shares_steps ? thread_count() : 1;
    parallel_for(samples, task, [&](std::size_t begin, std::size_t end) {
      for (std::size_t first = begin; first < end; first += batch_) {
        run_batch(input, first, std::min(batch_, end - first), threads, output.data() + first * output_size);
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

  void run_batch(const TensorView& input, std::size_t first, std::size_t samples, std::size_t threads,
                 T* output) const {
    const bool converted = input.dtype() != dtype_of<T>;
    const BufferPlan& buffers = converted ? buffers_with_input_ : buffers_;
    // Working memory holds the pointers to the current step's inputs, then the buffers, then the scratch.
    const std::size_t pointer_bytes = ceil_div(max_inputs_ * sizeof(T*), line_bytes) * line_bytes;
    const std::size_t value_count = samples * (buffers.size + scratch_per_sample_) + scratch_extra_;
    const auto memory = working_memory(MemoryUse::batch, pointer_bytes + value_count * sizeof(T));
    const auto inputs = reinterpret_cast<const T**>(memory.get());
    T* const values = reinterpret_cast<T*>(memory.get() + pointer_bytes);
    T* const scratch = values + samples * buffers.size;
    const auto buffer_of = [&](ValueId value) { return values + samples * buffers.offsets[value]; };

    if (converted) convert(input, first * input_size_, samples * input_size_, buffer_of(input_row));
    const T* const rows = converted ? buffer_of(input_row) : input.values<T>().data() + first * input_size_;
    for (std::size_t index = 0; index < stages_.size(); ++index) {
      const Stage& stage = stages_[index];
      if (stage.is_long) check_cancelled();
      std::ranges::transform(stage.inputs, inputs,
                             [&](ValueId value) { return value == input_row ? rows : buffer_of(value); });
      T* const out = index + 1 == stages_.size() ? output : buffer_of(index + 1);
      try {
        stage.operation.run({samples, inputs[0], out, scratch, {inputs, stage.inputs.size()}, threads});
      } catch (const InvalidCell& error) {
        const std::size_t row = first + error.row();
        if (stage.first_column) throw InvalidCell(error.problem(), row, *stage.first_column + error.column());
        throw InvalidInput(error.problem(), {.field = fmt::format("row {}", row)});
      }
      activate(stage.activation, out, samples * stage.output_size);
    }
  }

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
  std::size_t batches_per_task_ = 1;
};

}  // namespace

Engine make_engine(const Plan& plan, PackedWeights& packed) {
  if (plan.dtype == DType::f64) return TypedEngine<double>(plan, packed);
  return TypedEngine<float>(plan, packed);
}

}  // namespace modelkeep::network
