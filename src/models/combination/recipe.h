#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "models/combination/members.h"

namespace modelkeep::combination {

/// How a combination works out the numbers for one of its methods. In order, it takes an answer from some of
/// its members, joins them, divides and shifts the result, keeps some columns, passes them through its final
/// model, and finishes them. Every stage but the first may be left out.
class Recipe {
 public:
  /// `members` must outlive this. `classes` is the number of the combination's, or 0.
  Recipe(Fields& fields, const Members& members, std::size_t classes);

  [[nodiscard]] std::size_t width() const { return width_; }
  /// Describes the work that it adds to running each member once, for the limits on a model's size.
  [[nodiscard]] const pipeline::StepShape& cost() const { return cost_; }
  /// Gives `width()` numbers for each row, and leaves their types in `context`.
  [[nodiscard]] Block run(const Block& rows, BlockContext& context) const;

 private:
  enum class Join : std::uint8_t { side_by_side, sum, mean, median };
  enum class Finish : std::uint8_t { none, shares, shares_or_even, one_against_one };

  void read_requests(Fields& fields);
  void read_join(Fields& fields);
  void read_final(Fields& fields);
  void read_finish(Fields& fields);
  void set_width(std::size_t width, const Fields& fields);

  [[nodiscard]] Block joined(const Block& rows, BlockContext& context) const;
  [[nodiscard]] Tensor summed(const Block& rows, BlockContext& context) const;
  [[nodiscard]] Tensor adjusted(const Tensor& values) const;
  [[nodiscard]] Tensor finished(const Tensor& values) const;

  const Members* members_;
  std::size_t classes_;
  /// The number of values that a row has after the stages that have been read so far.
  std::size_t width_ = 0;
  pipeline::StepShape cost_;

  /// Every row's values, for a recipe that asks no member.
  std::span<const double> constant_;
  std::vector<Request> requests_;
  Join join_ = Join::side_by_side;
  std::size_t joined_width_ = 0;
  std::vector<double> weights_;
  double divisor_ = 1;
  double offset_ = 0;
  std::vector<std::size_t> kept_;
  std::optional<Reading> then_;
  Finish finish_ = Finish::none;
};

}  // namespace modelkeep::combination
