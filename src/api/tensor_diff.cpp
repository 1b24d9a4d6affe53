// Numbers are compared by value whatever their dtype, so an f32 tensor can agree with an f64 one. A tensor
// gives at most one Difference, which counts the elements that disagree and shows the worst.

#include "api/tensor_diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "api/field_views.h"
#include "core/dtype.h"
#include "core/parallel.h"
#include "core/sizes.h"
#include "core/text.h"
#include "io/elements.h"

namespace modelkeep {
namespace {

/// The elements of two tensors that do not agree. Of those that are furthest apart, it keeps the first.
struct Disagreements {
  std::size_t count = 0;
  std::size_t worst_index = 0;
  double worst = 0;

  /// Adds elements that come after those counted so far. Returns whether the worst is now among them.
  bool add(const Disagreements& later) {
    const bool worse = later.count > 0 && (count == 0 || later.worst > worst);
    count += later.count;
    if (!worse) return false;
    worst_index = later.worst_index;
    worst = later.worst;
    return true;
  }
};

bool is_wide_integer(DType dtype) { return dtype == DType::i64 || dtype == DType::u64; }

/// `rounded` is the element as a double. That is exact for every dtype but the 64-bit integers, which are
/// read again.
Exact exact_element(const TensorView& tensor, std::size_t index, double rounded) {
  if (tensor.dtype() == DType::i64) return static_cast<Exact>(tensor.values<std::int64_t>()[index]);
  if (tensor.dtype() == DType::u64) return static_cast<Exact>(tensor.values<std::uint64_t>()[index]);
  return rounded;
}

enum class Agreement : std::uint8_t { yes, no, unclear };

/// What arithmetic in doubles, which is many times faster than in Exact, can tell in spite of its rounding.
Agreement quick_agreement(double first, double second, const DiffOptions& options) {
  const double distance = std::abs(first - second);
  const double tolerance = options.atol + (options.rtol * std::abs(second));
  const double margin = (tolerance * 1e-12) + std::numeric_limits<double>::min();
  if (distance > tolerance + margin) return Agreement::no;
  return first == second || distance < tolerance - margin ? Agreement::yes : Agreement::unclear;
}

Disagreements compare_range(const TensorView& left, const TensorView& right, std::size_t begin,
                            std::size_t end, const DiffOptions& options) {
  const bool doubles_are_exact = !is_wide_integer(left.dtype()) && !is_wide_integer(right.dtype());
  Disagreements found;
  std::array<double, 512> lefts{};
  std::array<double, 512> rights{};
  for (std::size_t start = begin; start < end; start += lefts.size()) {
    const std::size_t count = std::min(lefts.size(), end - start);
    copy_as_doubles(left, start, {lefts.data(), count});
    copy_as_doubles(right, start, {rights.data(), count});
    for (std::size_t i = 0; i < count; ++i) {
      const bool is_exact = doubles_are_exact || std::max(std::abs(lefts[i]), std::abs(rights[i])) < 0x1p53;
      const Agreement agreement =
          is_exact ? quick_agreement(lefts[i], rights[i], options) : Agreement::unclear;
      if (agreement == Agreement::no) found.add({1, start + i, std::abs(lefts[i] - rights[i])});
      if (agreement != Agreement::unclear) continue;
      const auto distance = disagreement(exact_element(left, start + i, lefts[i]),
                                         exact_element(right, start + i, rights[i]), options);
      if (distance) found.add({1, start + i, static_cast<double>(*distance)});
    }
  }
  return found;
}

Disagreements compare_numbers(const TensorView& left, const TensorView& right, const DiffOptions& options) {
  constexpr std::size_t elements_in_part = std::size_t{1} << 18U;
  std::vector<Disagreements> parts(ceil_div(left.size(), elements_in_part));
  parallel_for(left.size(), elements_in_part, [&](std::size_t begin, std::size_t end) {
    parts[begin / elements_in_part] = compare_range(left, right, begin, end, options);
  });
  Disagreements found;
  for (const Disagreements& part : parts) found.add(part);
  return found;
}

/// Such as "2 of 6 values differ, by up to 0.5 at [1, 1]".
std::string count_and_place(const Disagreements& found, std::size_t values, std::string_view how,
                            const Shape& place) {
  return fmt::format("{} of {} {}, {} at {}", found.count, counted(values, "value"),
                     found.count == 1 ? "differs" : "differ", how, shape_text(place));
}

std::optional<Difference> compare_texts(const Tensor& first, const Tensor& second) {
  const auto left = first.values<std::string>();
  const auto right = second.values<std::string>();
  Disagreements found;
  for (std::size_t i = 0; i < left.size(); ++i) {
    if (left[i] != right[i]) found.add({1, i, 0});
  }
  if (found.count == 0) return std::nullopt;
  const std::size_t index = found.worst_index;
  return Difference{.description = fmt::format(
                        "{}: {} and {}",
                        count_and_place(found, left.size(), "first", position_of(index, first.shape())),
                        in_quotes(left[index]), in_quotes(right[index]))};
}

/// Gathers how two tensors of one shape differ, from their pieces. Both are real, or both complex.
class NumberDifferences {
 public:
  NumberDifferences(const TensorInfo& tensor, const DiffOptions& options)
      : tensor_(tensor), options_(options), parts_(tensor.dtype == DType::c64 ? 2 : 1) {}

  void add(const TensorView& first, const TensorView& second, std::size_t start) {
    const TensorView left = as_real(first);
    const TensorView right = as_real(second);
    Disagreements piece = compare_numbers(left, right, options_);
    const std::size_t index = piece.worst_index;
    piece.worst_index += start * parts_;
    if (found_.add(piece)) worst_pair_ = exact_text(left, index) + " and " + exact_text(right, index);
  }

  [[nodiscard]] std::optional<Difference> result() const {
    if (found_.count == 0) return std::nullopt;
    Shape place = position_of(found_.worst_index / parts_, tensor_.shape);
    if (parts_ > 1) place.push_back(found_.worst_index % parts_);
    const double largest = found_.worst;
    const std::string how = fmt::format("by up to {:.6g}", largest);
    return Difference{
        .description = count_and_place(found_, tensor_.size() * parts_, how, place) + ": " + worst_pair_,
        .largest = largest};
  }

 private:
  const TensorInfo& tensor_;
  const DiffOptions& options_;
  /// A complex number counts as its two parts.
  std::size_t parts_;
  Disagreements found_;
  std::string worst_pair_;
};

}  // namespace

std::optional<Exact> disagreement(Exact first, Exact second, const DiffOptions& options) {
  if (first == second || (std::isnan(first) && std::isnan(second))) return std::nullopt;
  if (!std::isfinite(first) || !std::isfinite(second)) return std::numeric_limits<Exact>::infinity();
  const Exact distance = std::abs(first - second);
  if (distance <= options.atol + (options.rtol * std::abs(second))) return std::nullopt;
  return distance;
}

TensorComparer::TensorComparer(const Contents& first, const Contents& second, const DiffOptions& options)
    : first_(first),
      second_(second),
      options_(options),
      first_pieces_(first),
      second_pieces_(second),
      progress_(totals_of(first).values) {}

std::optional<Difference> TensorComparer::compare(const Tensor& first, const Tensor& second) {
  constexpr std::size_t worth_remembering = 1024;
  const std::size_t size = first_.tensor(first).size();
  if (size < worth_remembering) return compare_afresh(first, second);
  const auto [known, is_new] = known_[&first].try_emplace(&second);
  if (is_new) {
    known->second = compare_afresh(first, second);
  } else {
    progress_.advance(size);
  }
  return known->second;
}

std::optional<Difference> TensorComparer::compare_afresh(const Tensor& first, const Tensor& second) {
  const TensorRef left = first_.tensor(first);
  const TensorRef right = second_.tensor(second);
  const auto types = [&] { return left.text() + " and " + right.text(); };
  const bool same_dtype = left.dtype == right.dtype;
  if (left.shape != right.shape || !(same_dtype || (is_real(left.dtype) && is_real(right.dtype)))) {
    progress_.advance(left.size());
    return Difference{.description = types()};
  }
  if (left.dtype == DType::text) {
    progress_.advance(left.size());
    return compare_texts(first, second);
  }
  if (!is_real(left.dtype) && left.dtype != DType::c64) {
    bool differ = false;
    for_unequal_pieces(left, right,
                       [&](const TensorView&, const TensorView&, std::size_t) { differ = true; });
    return differ ? std::optional(Difference{.description = "the contents differ: " + types()})
                  : std::nullopt;
  }
  NumberDifferences numbers(left, options_);
  for_unequal_pieces(left, right, [&](const TensorView& one, const TensorView& other, std::size_t start) {
    numbers.add(one, other, start);
  });
  std::optional<Difference> found = numbers.result();
  if (same_dtype) return found;
  if (!found) return Difference{.description = types() + "; the values agree"};
  found->description.insert(0, types() + "; ");
  return found;
}

void TensorComparer::for_unequal_pieces(
    const TensorRef& first, const TensorRef& second,
    FunctionRef<void(const TensorView&, const TensorView&, std::size_t)> visit) {
  first_pieces_.start(first);
  second_pieces_.start(second);
  std::size_t start = 0;
  do {
    const TensorView left = first_pieces_.next();
    const TensorView right = second_pieces_.next();
    if (left != right) visit(left, right, start);
    start += left.size();
    progress_.advance(left.size());
  } while (!first_pieces_.done());
}

void TensorComparer::finish() {
  first_pieces_.check_the_rest();
  second_pieces_.check_the_rest();
}

}  // namespace modelkeep
