#include "models/combination/recipe.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/buffer.h"
#include "core/text.h"
#include "models/classical/learned.h"
#include "models/combination/joins.h"
#include "models/pipeline/side_by_side.h"

namespace modelkeep::combination {
namespace {

Tensor repeated(std::span<const double> row, std::size_t count) {
  TensorBuffer<double> rows({count, row.size()});
  for (std::size_t i = 0; i < count; ++i) std::ranges::copy(row, rows.data() + (i * row.size()));
  return std::move(rows).finish();
}

Tensor made_dense(Block values, BlockContext& context) {
  context.note_dense_row(values.width());
  context.types = CellTypes();
  return std::move(values).to_dense();
}

}  // namespace

Recipe::Recipe(Fields& fields, const Members& members, std::size_t classes)
    : members_(&members), classes_(classes) {
  if (fields.has("constant")) {
    constant_ = finite_vector(fields, "constant");
    set_width(constant_.size(), fields);
    return;
  }
  divisor_ = fields.number("divisor", Range::above(0), 1);
  offset_ = fields.number("offset", Range::finite(), 0);
  read_requests(fields);
  read_join(fields);
  if (fields.has("kept")) {
    kept_ = pipeline::read_positions(fields, "kept", width_);
    if (kept_.empty()) fields.refuse("kept", "at least one column");
    set_width(kept_.size(), fields);
  }
  if (fields.has("then")) read_final(fields);
  read_finish(fields);
}

void Recipe::set_width(std::size_t width, const Fields& fields) {
  pipeline::check_width(fields, "", width);
  width_ = width;
  cost_.widest_inside = std::max(cost_.widest_inside, width);
  cost_.total_inside += width;
}

void Recipe::read_requests(Fields& fields) {
  if (members_->size() == 0) fields.fail("take", "there is no member to take it from");
  std::vector<std::size_t> asked(members_->size());
  std::iota(asked.begin(), asked.end(), 0);
  if (!members_->is_chain() && fields.has("members"))
    asked = pipeline::read_positions(fields, "members", members_->size());
  if (asked.empty()) fields.refuse("members", "at least one member");
  std::span<const std::string> words;
  if (!fields["take"].is(ValueType::text))
    words = fields.tensor("take", DType::text, {asked.size()}).values<std::string>();
  std::vector<bool> is_asked(members_->size());
  for (const std::size_t member : asked) {
    const Reading reading =
        reading_named(words.empty() ? fields.text("take") : words[requests_.size()], fields, "take");
    if (reading == Reading::inverse_transform) fields.refuse("take", "an answer for the rows");
    requests_.push_back({member, reading});
    // Without this, nested combinations that each ask twice would take time exponential in their size.
    if (is_asked[member]) cost_.total_inside += (*members_)[member].step().shape().total();
    is_asked[member] = true;
  }
}

void Recipe::read_join(Fields& fields) {
  join_ = static_cast<Join>(fields.choice("join", {"side_by_side", "sum", "mean", "median"}, 0));
  const bool adds = join_ == Join::sum || join_ == Join::mean;
  for (const Request& request : requests_) {
    const std::size_t width = (*members_)[request.member].width_of(request.reading, fields, "take");
    if (adds && joined_width_ != 0 && width != joined_width_)
      fields.fail("join", fmt::format("cannot add answers of {} and of {} values", joined_width_, width));
    joined_width_ = adds ? width : joined_width_ + width;
    cost_.total_inside += width;
  }
  set_width(joined_width_, fields);
  if (join_ == Join::side_by_side) return;
  const std::size_t count = adds ? requests_.size() : joined_width_;
  if (join_ == Join::median || fields.has("weights")) {
    const std::span<const double> weights = finite_vector(fields, "weights", count);
    weights_.assign(weights.begin(), weights.end());
  } else {
    weights_.assign(count, 1);
  }
  const double total = std::accumulate(weights_.begin(), weights_.end(), 0.0);
  if (join_ != Join::sum && (total == 0 || !std::isfinite(total)))
    fields.refuse("weights", "weights with a finite sum other than 0");
  if (join_ == Join::mean) divisor_ *= total;
  if (join_ != Join::median) return;
  if (std::ranges::min(weights_) < 0) fields.refuse("weights", "weights of 0 or more");
  set_width(1, fields);
}

void Recipe::read_final(Fields& fields) {
  const Member* const model = members_->final_model();
  if (model == nullptr) fields.fail("then", "there is no final model to take it from");
  then_ = reading_named(fields.text("then"), fields, "then");
  const std::size_t given = model->width_of(*then_, fields, "then");
  const pipeline::StepShape& shape = model->step().shape();
  const std::size_t taken = (then_ == Reading::inverse_transform ? shape.outputs : shape.inputs).size();
  if (taken != width_)
    fields.fail("then", fmt::format("the final model takes {}, not {}", counted(taken, "column"), width_));
  set_width(given, fields);
}

void Recipe::read_finish(Fields& fields) {
  finish_ = static_cast<Finish>(
      fields.choice("finish", {"none", "shares", "shares_or_even", "one_against_one"}, 0));
  if (finish_ != Finish::one_against_one) return;
  if (classes_ < 2 || width_ != classes_ * (classes_ - 1))
    fields.fail("finish", fmt::format("expected two values for each pair of classes, found {}", width_));
  set_width(classes_ == 2 ? 1 : classes_, fields);
}

Block Recipe::run(const Block& rows, BlockContext& context) const {
  if (!constant_.empty()) return made_dense(repeated(constant_, rows.rows()), context);
  Block values = joined(rows, context);
  if (divisor_ != 1 || offset_ != 0) values = adjusted(made_dense(std::move(values), context));
  if (!kept_.empty()) values = take_columns(made_dense(std::move(values), context), kept_);
  const Member* const model = members_->final_model();
  if (then_ && model != nullptr) values = model->read(*then_, values, context, 0);
  if (finish_ != Finish::none) values = finished(made_dense(std::move(values), context));
  if (values.dense() != nullptr) context.note_dense_row(width_);
  return values;
}

Block Recipe::joined(const Block& rows, BlockContext& context) const {
  if (join_ == Join::sum || join_ == Join::mean) return made_dense(summed(rows, context), context);
  std::vector<pipeline::JoinedPart> answers;
  answers.reserve(requests_.size());
  bool counts_as_sparse = false;
  members_->ask(requests_, rows, context, [&](Block answer) {
    answers.push_back({std::move(answer)});
    counts_as_sparse = counts_as_sparse || context.types.is_sparse();
  });
  Block values =
      answers.size() == 1 ? answers.front().block : pipeline::side_by_side(answers, rows.rows(), context);
  if (join_ == Join::median) return weighted_medians(made_dense(std::move(values), context), weights_);
  context.types = CellTypes(DType::f64, counts_as_sparse ? Container::sparse_matrix : Container::plain);
  return values;
}

Tensor Recipe::summed(const Block& rows, BlockContext& context) const {
  TensorBuffer<double> sums({rows.rows(), joined_width_});
  std::ranges::fill(sums.values(), 0);
  std::size_t done = 0;
  members_->ask(requests_, rows, context, [&](Block answer) {
    const Tensor dense = std::move(answer).to_dense();
    const double weight = weights_[done++];
    std::ranges::transform(sums.values(), dense.values<double>(), sums.data(),
                           [weight](double sum, double value) { return sum + (weight * value); });
  });
  return std::move(sums).finish();
}

Tensor Recipe::adjusted(const Tensor& values) const {
  TensorBuffer<double> out(values.shape());
  std::ranges::transform(values.values<double>(), out.data(),
                         [divisor = divisor_, offset = offset_](double x) { return (x / divisor) + offset; });
  return std::move(out).finish();
}

Tensor Recipe::finished(const Tensor& values) const {
  if (finish_ == Finish::one_against_one) return rank_by_pairs(values, classes_);
  return as_shares(values, finish_ == Finish::shares_or_even);
}

}  // namespace modelkeep::combination
