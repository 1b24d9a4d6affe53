#include "models/network/engine/engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "core/sizes.h"
#include "modelkeep/error.h"
#include "models/network/engine/operation.h"

namespace modelkeep::network {
namespace {

// Samples pass through all steps in batches small enough to stay in the second-level cache,
// unless the weights do not fit there either: then reading them less often matters more.
constexpr std::size_t cached_batch_bytes = std::size_t{192} << 10U;
constexpr std::size_t cached_weight_bytes = std::size_t{768} << 10U;
constexpr std::size_t large_batch_bytes = std::size_t{4} << 20U;
constexpr std::size_t max_batch_samples = 96;
constexpr std::size_t tile_height = 6;
constexpr double multiplications_per_task = 1'000'000;
constexpr std::size_t max_kept_bytes = std::size_t{32} << 20U;
constexpr std::size_t max_output_values = std::size_t{1} << 32U;

/// Working memory, which a thread keeps from call to call unless it is large.
std::shared_ptr<std::byte> working_memory(std::size_t bytes) {
  thread_local std::shared_ptr<std::byte> kept;
  thread_local std::size_t kept_bytes = 0;
  // A callback of the caller's may run another network while this thread's memory is in use.
  if (bytes > max_kept_bytes || kept.use_count() > 1) return allocate(bytes);
  if (bytes > kept_bytes) {
    kept = allocate(bytes);
    kept_bytes = bytes;
  }
  return kept;
}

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
  explicit TypedEngine(const Plan& plan)
      : output_shape_(plan.output_shape),
        rows_per_sample_(plan.rows_per_sample),
        input_size_(size_of(plan.input_shape)) {
    double work = 0;
    std::size_t weight_count = 0;
    for (const Step& step : plan.steps) {
      Stage stage{std::visit([&](const auto& op) { return prepare<T>(op, step); }, step.op), step.activation,
                  step.output_size};
      if (stage.operation.activates) stage.activation.each = {};
      work += work_of(step);
      weight_count = std::max(weight_count, stage.operation.weight_count);
      widest_ = std::max(widest_, step.output_size);
      scratch_per_sample_ = std::max(scratch_per_sample_, stage.operation.scratch_per_sample);
      scratch_extra_ = std::max(scratch_extra_, stage.operation.scratch_extra);
      stages_.push_back(std::move(stage));
    }
    const std::size_t budget =
        weight_count * sizeof(T) > cached_weight_bytes ? large_batch_bytes : cached_batch_bytes;
    const std::size_t fitting = budget / sizeof(T) / (widest_ + scratch_per_sample_);
    batch_ = std::clamp<std::size_t>(fitting, 1, max_batch_samples);
    if (input_size_ > large_batch_bytes / sizeof(T)) batch_ = 1;
    if (batch_ > tile_height) batch_ -= batch_ % tile_height;
    batches_per_task_ =
        static_cast<std::size_t>(std::ceil(multiplications_per_task / (work * static_cast<double>(batch_))));
  }

  Tensor operator()(const TensorView& input, std::size_t samples) const {
    const std::size_t output_size = stages_.back().output_size;
    if (samples > max_output_values / output_size) {
      throw InvalidInput(
          fmt::format("{} rows of {} outputs each pass the limit of {} values; run fewer at a time", samples,
                      output_size, max_output_values));
    }
    Shape shape{samples};
    if (rows_per_sample_ > 1) shape.push_back(rows_per_sample_);
    shape.insert(shape.end(), output_shape_.begin(), output_shape_.end());
    TensorBuffer<T> output(std::move(shape));
    parallel_for(samples, batches_per_task_ * batch_, [&](std::size_t begin, std::size_t end) {
      for (std::size_t first = begin; first < end; first += batch_) {
        run_batch(input, first, std::min(batch_, end - first), output.data() + first * output_size);
      }
    });
    return std::move(output).finish();
  }

 private:
  struct Stage {
    Operation<T> operation;
    Activation activation;
    std::size_t output_size;
  };

  void run_batch(const TensorView& input, std::size_t first, std::size_t samples, T* output) const {
    const bool converted = input.dtype() != dtype_of<T>;
    constexpr std::size_t line = 64 / sizeof(T);
    const std::size_t buffer_size =
        ceil_div(samples * std::max(widest_, converted ? input_size_ : 0), line) * line;
    const auto memory =
        working_memory((2 * buffer_size + samples * scratch_per_sample_ + scratch_extra_) * sizeof(T));
    T* free = reinterpret_cast<T*>(memory.get());
    T* used = free + buffer_size;
    T* const scratch = used + buffer_size;
    if (converted) convert(input, first * input_size_, samples * input_size_, used);

    const T* in = converted ? used : input.values<T>().data() + first * input_size_;
    for (const Stage& stage : stages_) {
      T* const out = &stage == &stages_.back() ? output : free;
      try {
        stage.operation.run({samples, in, out, scratch});
      } catch (const InvalidCell& error) {
        if (&stage == &stages_.front())
          throw InvalidCell(error.problem(), first + error.row(), error.column());
        throw InvalidInput(error.problem(), {.field = fmt::format("row {}", first + error.row())});
      }
      activate(stage.activation, out, samples * stage.output_size);
      in = out;
      std::swap(free, used);
    }
  }

  std::vector<Stage> stages_;
  Shape output_shape_;
  std::size_t rows_per_sample_;
  std::size_t input_size_;
  std::size_t widest_ = 0;
  std::size_t scratch_per_sample_ = 0;
  std::size_t scratch_extra_ = 0;
  std::size_t batch_ = 1;
  std::size_t batches_per_task_ = 1;
};

}  // namespace

Engine make_engine(const Plan& plan) {
  if (plan.dtype == DType::f64) return TypedEngine<double>(plan);
  return TypedEngine<float>(plan);
}

}  // namespace modelkeep::network
