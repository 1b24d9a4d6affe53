#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "models/pipeline/inner_step.h"

namespace modelkeep::pipeline {
namespace {

/// Fails unless the step `after` takes what the step `before` gives.
void check_joint(const StepShape& before, const StepShape& after, const Fields& entry) {
  if (!before.answers.has(Method::transform)) entry.fail("", "the step before this one has no transform");
  if (before.outputs.size() != after.inputs.size()) {
    entry.fail("", fmt::format("takes {}, but the step before it gives {}",
                               counted(after.inputs.size(), "column"), before.outputs.size()));
  }
  for (const auto& [begin, end, taken] : after.inputs.runs()) {
    if (taken == ColumnType::unused) continue;
    const ColumnTypes::Run& given = before.outputs.run_at(begin);
    const std::size_t column = given.type == taken ? given.end : begin;
    if (column >= end) continue;
    entry.fail("", fmt::format("takes {} in column {}, but the step before it gives {}", type_name(taken),
                               column, type_name(before.outputs[column])));
  }
}

class Pipeline final : public BlockStep {
 public:
  Pipeline(Fields& fields, Nesting nesting) {
    for (Fields* entry : fields.records("steps")) {
      InnerStep step(*entry, shape_.inside(nesting));
      if (!steps_.empty()) check_joint(steps_.back()->shape(), step->shape(), *entry);
      shape_.include(step->shape(), nesting, fields, "steps");
      steps_.push_back(std::move(step));
    }
    if (steps_.empty()) fields.refuse("steps", "at least one step");
    const StepShape& last = steps_.back()->shape();
    shape_.inputs = steps_.front()->shape().inputs;
    shape_.outputs = last.outputs;
    shape_.answers = last.answers;
    const auto inverts = [](const InnerStep& step) {
      return step->shape().answers.has(Method::inverse_transform);
    };
    if (!std::ranges::all_of(steps_, inverts)) std::erase(shape_.answers.methods, Method::inverse_transform);
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    Block result = Tensor();
    for (std::size_t done = 0; done < steps_.size(); ++done) {
      const Block& input = done == 0 ? rows : result;
      if (method == Method::inverse_transform) {
        const auto source = [done](std::size_t column) {
          return done == 0 ? std::optional(column) : std::nullopt;
        };
        result = steps_[steps_.size() - 1 - done].run(method, input, context, source);
      } else {
        const auto source = [this, done](std::size_t column) { return source_before(done, column); };
        result =
            steps_[done].run(done + 1 == steps_.size() ? method : Method::transform, input, context, source);
        steps_[done].place_output(context.types);
      }
    }
    return result;
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t output) const override {
    return source_before(steps_.size(), output);
  }

  void visit_known_text(KnownTextVisitor visit) const override {
    for (std::size_t index = 0; index < steps_.size(); ++index) {
      steps_[index]->visit_known_text([&](std::size_t column, const KnownText& known) {
        if (const std::optional<std::size_t> input = source_before(index, column)) visit(*input, known);
      });
    }
  }

 private:
  /// Traces a column that the first `count` steps give back to the pipeline's input that it is made from.
  [[nodiscard]] std::optional<std::size_t> source_before(std::size_t count, std::size_t column) const {
    std::optional<std::size_t> source = column;
    while (count > 0 && source) source = steps_[--count]->source_of(*source);
    return source;
  }

  std::vector<InnerStep> steps_;
};

}  // namespace

StepPointer open_pipeline(Fields& fields, Nesting nesting) {
  return std::make_unique<Pipeline>(fields, nesting);
}

}  // namespace modelkeep::pipeline
