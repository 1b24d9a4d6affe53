#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"
#include "models/pipeline/step.h"

namespace modelkeep::pipeline {
namespace {

void check_joint(const Layout& before, const Layout& after, const Fields& entry) {
  if (!before.has(Method::transform)) entry.fail("", "the step before this one has no transform");
  if (before.outputs.size() != after.inputs.size()) {
    entry.fail("", fmt::format("takes {}, but the step before it gives {}",
                               counted(after.inputs.size(), "column"), before.outputs.size()));
  }
  for (std::size_t column = 0; column < after.inputs.size(); ++column) {
    if (after.inputs[column] == ColumnType::unused || after.inputs[column] == before.outputs[column])
      continue;
    entry.fail("", fmt::format("takes {} in column {}, but the step before it gives {}",
                               type_name(after.inputs[column]), column, type_name(before.outputs[column])));
  }
}

class Pipeline final : public Step {
 public:
  Pipeline(Fields& fields, std::size_t width_outside) {
    for (Fields* entry : fields.records("steps")) {
      StepPointer step = open_step(*entry, width_outside + layout_.total_inside);
      if (!steps_.empty()) check_joint(steps_.back()->layout(), step->layout(), *entry);
      layout_.include(step->layout(), width_outside, fields, "steps");
      steps_.push_back(std::move(step));
    }
    if (steps_.empty()) fields.refuse("steps", "at least one step");
    const Layout& last = steps_.back()->layout();
    layout_.inputs = steps_.front()->layout().inputs;
    layout_.outputs = last.outputs;
    layout_.methods = last.methods;
    layout_.classes = last.classes;
    layout_.sums_score = last.sums_score;
    const auto inverts = [](const StepPointer& step) {
      return step->layout().has(Method::inverse_transform);
    };
    if (!std::ranges::all_of(steps_, inverts)) std::erase(layout_.methods, Method::inverse_transform);
  }

  [[nodiscard]] Tensor run(Method method, const TensorView& rows, Block& block) const override {
    Tensor result;
    for (std::size_t done = 0; done < steps_.size(); ++done) {
      const TensorView& input = done == 0 ? rows : result;
      if (method == Method::inverse_transform) {
        const auto source = [done](std::size_t column) {
          return done == 0 ? std::optional(column) : std::nullopt;
        };
        result = run_inner(*steps_[steps_.size() - 1 - done], method, input, block, source);
      } else {
        const auto source = [this, done](std::size_t column) { return source_before(done, column); };
        result = run_inner(*steps_[done], done + 1 == steps_.size() ? method : Method::transform, input,
                           block, source);
      }
    }
    return result;
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t output) const override {
    return source_before(steps_.size(), output);
  }

 private:
  /// The pipeline's input behind a column that the first `count` steps give.
  [[nodiscard]] std::optional<std::size_t> source_before(std::size_t count, std::size_t column) const {
    std::optional<std::size_t> source = column;
    while (count > 0 && source) source = steps_[--count]->source_of(*source);
    return source;
  }

  std::vector<StepPointer> steps_;
};

}  // namespace

StepPointer open_pipeline(Fields& fields, std::size_t width_outside) {
  return std::make_unique<Pipeline>(fields, width_outside);
}

}  // namespace modelkeep::pipeline
