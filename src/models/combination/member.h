#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "models/column_choice.h"
#include "models/pipeline/inner_step.h"

namespace modelkeep::combination {

/// What a combination asks of a member. Each gives a row of numbers.
enum class Reading : std::uint8_t {
  // These six are the member's methods.
  predict,
  predict_proba,
  decision_function,
  score_samples,
  transform,
  inverse_transform,
  /// The last column of `predict_proba`.
  positive_probability,
  /// The position of the predicted label among the classes.
  class_position,
  /// 1 for the predicted class, and 0 for each of the others.
  votes,
  /// 1 for the predicted class, and -1 shared among the others.
  signed_votes,
};

/// The Reading that `word`, which the field `name` holds, stands for.
[[nodiscard]] Reading reading_named(std::string_view word, const Fields& fields, std::string_view name);

/// One of the models inside a combination.
class Member {
 public:
  /// `classes` is the number of the combination's own, or 0. The member's `columns` are among `available`. If
  /// that is empty, the member is given whatever it takes, and may not choose.
  Member(Fields& entry, pipeline::Nesting nesting, std::size_t classes, std::optional<std::size_t> available);

  [[nodiscard]] const pipeline::Step& step() const { return *step_.operator->(); }
  /// The available columns that it takes, or null if it takes them all in order.
  [[nodiscard]] const ColumnChoice* choice() const { return choice_ ? &*choice_ : nullptr; }
  /// The position of one of its inputs among the available columns.
  [[nodiscard]] std::size_t column_of(std::size_t input) const { return choice_ ? (*choice_)[input] : input; }

  /// The number of values that a reading gives for a row. Fails at the field `name` if there is no such
  /// reading of this member.
  [[nodiscard]] std::size_t width_of(Reading reading, const Fields& fields, std::string_view name) const;
  /// Gives an f64 matrix, or for `transform` perhaps sparse rows. Errors name the columns below
  /// `own_columns`, since any others were worked out by the combination.
  [[nodiscard]] Block read(Reading reading, const Block& rows, BlockContext& context,
                           std::size_t own_columns) const;

 private:
  void read_classes(Fields& entry, std::size_t classes);
  [[nodiscard]] std::size_t own_width(Method method) const;
  [[nodiscard]] Block run(Method method, const Block& rows, BlockContext& context,
                          std::size_t own_columns) const;
  [[nodiscard]] Tensor from_labels(Reading reading, const Tensor& labels) const;
  [[nodiscard]] Tensor from_probabilities(Reading reading, const Tensor& probabilities) const;

  pipeline::InnerStep step_;
  /// Empty if it takes all the columns.
  std::optional<ColumnChoice> choice_;
  /// Where each of its classes stands among `class_count_`. That is its own number unless it has
  /// `class_positions`, as a member does that met only some of the classes in training.
  std::vector<std::size_t> class_positions_;
  std::size_t class_count_ = 0;
  bool moves_classes_ = false;
  std::unordered_map<std::string_view, std::size_t> position_of_label_;
};

}  // namespace modelkeep::combination
