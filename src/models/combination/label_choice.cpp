#include "models/combination/label_choice.h"

#include <fmt/format.h>

#include <cmath>

#include "core/numbers.h"
#include "core/text.h"
#include "modelkeep/error.h"
#include "models/classical/class_rules.h"

namespace modelkeep::combination {

LabelChoice::LabelChoice(Fields& fields, Fields& recipe, std::size_t width)
    : labels_(fields, "classes", fields.has("class_counts")),
      rule_(static_cast<Rule>(
          recipe.choice("choose", {"first_largest", "last_largest", "position", "above", "at_least"}))) {
  if (rule_ != Rule::position && labels_.output_axis())
    recipe.refuse("choose", "\"position\", as there are class_counts");
  if (rule_ == Rule::above || rule_ == Rule::at_least) {
    threshold_ = recipe.number("threshold", {.low = -infinity, .high = infinity}, 0);
    passed_ = recipe.count("passed_class", 0, 1, 1);
    if (labels_.size() != 2) fields.refuse("classes", "2 labels, for a threshold to choose between");
    if (fields.flag("multilabel", false)) labels_.share_among(width);
  }
  const std::size_t wanted = rule_ <= Rule::last_largest ? labels_.size() : labels_.outputs();
  if (width != wanted) recipe.fail("choose", expected_found(counted(wanted, "value"), std::to_string(width)));
}

std::size_t LabelChoice::label_of(double value, std::size_t output) const {
  if (rule_ != Rule::position)
    return (rule_ == Rule::above ? value > threshold_ : value >= threshold_) ? passed_ : 1 - passed_;
  const std::size_t count = labels_.offset(output + 1) - labels_.offset(output);
  if (value >= 0 && value < static_cast<double>(count)) {
    const auto position = static_cast<std::size_t>(value);
    if (static_cast<double>(position) == value) return labels_.offset(output) + position;
  }
  throw InvalidInput(fmt::format("the model's members chose class {}, but it has {}", value, count));
}

Tensor LabelChoice::choose(const Tensor& values) const {
  const BlockPlan plan{.max_rows = 2048, .accepted = {.missing = true, .bound = std::nullopt}};
  return labels_.predict(values, plan, [this](const RowBlock& block, std::size_t* out) {
    if (block.has_missing) throw InvalidInput("the model's members give NaN, from which no class follows");
    for (std::size_t i = 0; i < block.count; ++i) {
      const double* const row = block.row(i).data();
      if (rule_ <= Rule::last_largest) {
        *out++ = (rule_ == Rule::first_largest ? first_maximum(row, block.stride)
                                               : last_maximum(row, block.stride));
      } else {
        for (std::size_t output = 0; output < block.stride; ++output) *out++ = label_of(row[output], output);
      }
    }
  });
}

}  // namespace modelkeep::combination
