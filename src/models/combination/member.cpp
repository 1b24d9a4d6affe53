#include "models/combination/member.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/text.h"
#include "modelkeep/error.h"
#include "models/classical/class_labels.h"

namespace modelkeep::combination {
namespace {

struct ReadingInfo {
  std::string_view name;
  /// The member's method that it is made from.
  Method method;
};

/// In the order of the enum.
constexpr std::array readings{
    ReadingInfo{"predict", Method::predict},
    ReadingInfo{"predict_proba", Method::predict_proba},
    ReadingInfo{"decision_function", Method::decision_function},
    ReadingInfo{"score_samples", Method::score_samples},
    ReadingInfo{"transform", Method::transform},
    ReadingInfo{"inverse_transform", Method::inverse_transform},
    ReadingInfo{"positive_probability", Method::predict_proba},
    ReadingInfo{"class", Method::predict},
    ReadingInfo{"votes", Method::predict},
    ReadingInfo{"signed_votes", Method::predict},
};

const ReadingInfo& info_of(Reading reading) { return readings.at(static_cast<std::size_t>(reading)); }
bool needs_labels(Reading reading) { return reading >= Reading::class_position; }

Tensor as_f64_matrix(const Tensor& answer, std::size_t rows, std::size_t width) {
  if (answer.size() != rows * width) throw InvalidInput("a member does not give one answer for each row");
  if (answer.dtype() == DType::f64) return answer.reshaped({rows, width});
  TensorBuffer<double> numbers({rows, width});
  copy_as_doubles(answer, 0, numbers.values());
  return std::move(numbers).finish();
}

}  // namespace

Reading reading_named(std::string_view word, const Fields& fields, std::string_view name) {
  std::array<std::string_view, readings.size()> names;
  std::ranges::transform(readings, names.begin(), &ReadingInfo::name);
  const Value value(word);
  return static_cast<Reading>(FieldValue(&value, fields.path_of(name)).choice(names));
}

Member::Member(Fields& entry, pipeline::Nesting nesting, std::size_t classes,
               std::optional<std::size_t> available)
    : step_(entry, nesting) {
  const std::size_t inputs = step().shape().inputs.size();
  if (available && entry.has("columns")) {
    choice_.emplace(pipeline::read_positions(entry, "columns", *available), *available);
    if (choice_->size() != inputs) entry.refuse("columns", fmt::format("i64 [{}]", inputs));
  } else if (available && inputs != *available) {
    entry.fail("", fmt::format("takes {}, but is given {}", counted(inputs, "column"), *available));
  }
  read_classes(entry, classes);
}

void Member::read_classes(Fields& entry, std::size_t classes) {
  const std::optional<Tensor>& labels = step().shape().answers.classes;
  if (!labels) return;
  class_count_ = labels->size();
  class_positions_.resize(class_count_);
  std::iota(class_positions_.begin(), class_positions_.end(), 0);
  moves_classes_ = classes > 0 && entry.has("class_positions");
  if (moves_classes_) {
    class_positions_ = pipeline::read_positions(entry, "class_positions", classes);
    if (class_positions_.size() != class_count_)
      entry.refuse("class_positions", fmt::format("i64 [{}]", class_count_));
    class_count_ = classes;
  }
  for (std::size_t i = 0; i < labels->size(); ++i)
    position_of_label_.emplace(label_bytes(*labels, i), class_positions_[i]);
}

std::size_t Member::own_width(Method method) const {
  const pipeline::StepShape& shape = step().shape();
  if (method == Method::transform) return shape.outputs.size();
  if (method == Method::inverse_transform) return shape.inputs.size();
  return shape.answers.output_of(method).width.value_or(0);
}

std::size_t Member::width_of(Reading reading, const Fields& fields, std::string_view name) const {
  const pipeline::StepShape& shape = step().shape();
  const Method method = info_of(reading).method;
  const auto require = [&](bool holds, std::string_view problem) {
    if (!holds)
      fields.fail(name,
                  fmt::format("cannot take {} of a model {}", in_quotes(info_of(reading).name), problem));
  };
  require(shape.answers.has(method), fmt::format("that has no {}", method_name(method)));
  const std::size_t width = own_width(method);
  require(width > 0, "that does not say how many values it gives");
  if (needs_labels(reading)) {
    require(class_count_ > 0 && width == 1, "that does not give one label for a row");
    return reading == Reading::class_position ? 1 : class_count_;
  }
  require(method == Method::transform ? shape.outputs.count(ColumnType::text) == 0
                                      : is_real(shape.answers.output_of(method).dtype),
          "that gives text");
  if (reading == Reading::positive_probability) return 1;
  if (reading != Reading::predict_proba || !moves_classes_) return width;
  require(width == class_positions_.size(), "that has class_positions, but no probability for each class");
  return class_count_;
}

Block Member::run(Method method, const Block& rows, BlockContext& context, std::size_t own_columns) const {
  const auto outer_column = [&](std::size_t input) {
    return own_columns > 0 && column_of(input) < own_columns ? std::optional(column_of(input)) : std::nullopt;
  };
  if (choice_) context.types = context.types.take(choice_->columns());
  const Block given = choice_ ? choice_->take(rows) : rows;
  if (given.dense() != nullptr) context.note_dense_row(given.width());
  Block answer = step_.run(method, given, context, outer_column);
  // A model that changes nothing may hand back a view of its rows, which may be about to be freed.
  const bool is_view = answer.dense() != nullptr && given.dense() != nullptr &&
                       answer.dense()->data() == given.dense()->data();
  return is_view ? Tensor(static_cast<const TensorView&>(*answer.dense())) : std::move(answer);
}

Block Member::read(Reading reading, const Block& rows, BlockContext& context, std::size_t own_columns) const {
  const Method method = info_of(reading).method;
  Block answer = run(method, rows, context, own_columns);
  if (method != Method::transform) context.types = CellTypes();
  if (answer.sparse() != nullptr) return answer;
  if (needs_labels(reading)) return from_labels(reading, *answer.dense());
  const Tensor numbers = as_f64_matrix(*answer.dense(), rows.rows(), own_width(method));
  return method == Method::predict_proba ? from_probabilities(reading, numbers) : numbers;
}

Tensor Member::from_labels(Reading reading, const Tensor& labels) const {
  const std::size_t width = reading == Reading::class_position ? 1 : class_count_;
  TensorBuffer<double> out({labels.size(), width});
  const bool is_signed = reading == Reading::signed_votes && width > 1;
  std::ranges::fill(out.values(), is_signed ? -1 / static_cast<double>(width - 1) : 0);
  for (std::size_t row = 0; row < labels.size(); ++row) {
    const std::size_t position = position_of_label_.at(label_bytes(labels, row));
    if (reading == Reading::class_position) {
      out[row] = static_cast<double>(position);
    } else {
      out[(row * width) + position] = 1;
    }
  }
  return std::move(out).finish();
}

Tensor Member::from_probabilities(Reading reading, const Tensor& probabilities) const {
  const std::size_t rows = probabilities.shape()[0];
  const std::size_t width = probabilities.shape()[1];
  if (reading == Reading::positive_probability) return take_columns(probabilities, std::array{width - 1});
  if (!moves_classes_) return probabilities;
  TensorBuffer<double> moved({rows, class_count_});
  std::ranges::fill(moved.values(), 0);
  const double* value = probabilities.values<double>().data();
  for (std::size_t row = 0; row < rows; ++row) {
    for (const std::size_t position : class_positions_) moved[(row * class_count_) + position] += *value++;
  }
  return std::move(moved).finish();
}

}  // namespace modelkeep::combination
