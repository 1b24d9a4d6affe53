// The kind `combination`: a model that answers by asking other models, its members. Voting, stacking,
// bagging, one class against the rest and chains are all this kind, and differ only in their recipes.
//
// A recipe (recipe.h) says how the numbers for one method are made from the members' answers (members.h,
// member.h). If the model has classes, label_choice.h then turns the numbers of `predict` into labels.

#include "models/combination/combination.h"

#include <algorithm>
#include <map>
#include <utility>

#include "models/combination/label_choice.h"
#include "models/combination/recipe.h"

namespace modelkeep::combination {
namespace {

std::size_t class_count(Fields& fields) {
  return fields.has("classes") ? fields.tensor("classes").size() : 0;
}

class Combination final : public pipeline::BlockStep {
 public:
  Combination(Fields& fields, pipeline::Nesting nesting)
      : members_(fields, nesting, class_count(fields), shape_) {
    Fields& recipes = fields.record("answers");
    shape_.answers.methods.clear();
    pipeline::StepShape cost;
    for (const Method method : {Method::predict, Method::predict_proba, Method::decision_function,
                                Method::score_samples, Method::transform}) {
      if (!recipes.has(method_name(method))) continue;
      const Recipe& recipe = add_answer(method, fields, recipes.record(method_name(method)));
      // A call runs only one of the recipes.
      cost.widest_inside = std::max(cost.widest_inside, recipe.cost().widest_inside);
      cost.total_inside = std::max(cost.total_inside, recipe.cost().total_inside);
    }
    if (answers_.empty()) fields.refuse("answers", "a recipe for at least one method");
    shape_.include(cost, nesting, fields, "answers");
    if (shape_.answers.has(Method::predict)) shape_.answers.methods.push_back(Method::score);
    if (fields.has("classes"))
      shape_.answers.classes = ClassLabels(fields, "classes", fields.has("class_counts")).tensor();
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    const Answer& answer = answers_.at(method);
    Block values = answer.recipe.run(rows, context);
    if (method == Method::transform) return values;
    context.note_dense_row(answer.recipe.width());
    const Tensor matrix = std::move(values).to_dense();
    if (method == Method::predict && labels_) return labels_->choose(matrix);
    return answer.has_axis ? matrix : matrix.reshaped({rows.rows()});
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t /*output*/) const override {
    return std::nullopt;
  }

  void visit_known_text(pipeline::KnownTextVisitor visit) const override { members_.visit_known_text(visit); }

 private:
  struct Answer {
    Recipe recipe;
    /// Whether the result is [rows, width] and not [rows].
    bool has_axis;
  };

  /// Reads the recipe for a method, and describes what it gives in the shape.
  const Recipe& add_answer(Method method, Fields& fields, Fields& entry) {
    Recipe recipe(entry, members_, class_count(fields));
    const std::size_t width = recipe.width();
    Signature& signature = shape_.answers;
    signature.methods.push_back(method);
    if (method == Method::predict && fields.has("classes")) {
      signature.prediction.width = labels_.emplace(fields, entry, width).labels().outputs();
    } else if (method == Method::predict) {
      signature.prediction.width = width;
    } else if (method == Method::predict_proba) {
      signature.probabilities.width = width;
    } else if (method == Method::decision_function) {
      signature.decision.width = width;
    } else if (method == Method::transform) {
      shape_.outputs = {width, ColumnType::number};
    } else if (width != 1) {
      entry.fail("", "score_samples must give one value for a row");
    }
    const bool has_axis = entry.flag("keeps_axis", false) || width > 1 || method == Method::predict_proba;
    return answers_.emplace(method, Answer{std::move(recipe), has_axis}).first->second.recipe;
  }

  Members members_;
  std::map<Method, Answer> answers_;
  std::optional<LabelChoice> labels_;
};

}  // namespace

pipeline::StepPointer open_combination(Fields& fields, pipeline::Nesting nesting) {
  return std::make_unique<Combination>(fields, nesting);
}

}  // namespace modelkeep::combination
