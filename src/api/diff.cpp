// Compares two models by walking their fields side by side, and reports each field that differs under its
// dotted path. Numbers are compared by value whatever their dtype, so an f32 tensor can agree with an f64
// one. A tensor gives at most one Difference, which counts the elements that disagree and shows the worst.

#include "modelkeep/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <utility>

#include "core/dtype.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "io/elements.h"
#include "io/leaves.h"
#include "modelkeep/error.h"
#include "models/data/data_kinds.h"

namespace modelkeep {
namespace {

// Wide enough for every double and every 64-bit integer.
using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

constexpr std::size_t block_size = 512;

/// Cuts the middle out of a very long path. Each difference prints its own path, so one huge field name could
/// otherwise make the report far larger than the file.
std::string shortened(std::string_view path) {
  constexpr std::size_t kept = 512;
  if (path.size() <= 2 * kept) return std::string(path);
  // Moves a cut forward to the start of a UTF-8 character.
  const auto character_at = [path](std::size_t at) {
    for (int step = 0; step < 3 && utf8_length(path.substr(at)) == 0; ++step) ++at;
    return at;
  };
  return fmt::format("{}...{}", path.substr(0, character_at(kept)),
                     path.substr(character_at(path.size() - kept)));
}

bool is_number(const Value& value) {
  return value.type() == ValueType::integer || value.type() == ValueType::unsigned_integer ||
         value.type() == ValueType::number;
}

Exact exact(const Value& number) {
  if (number.type() == ValueType::integer) return static_cast<Exact>(number.integer());
  if (number.type() == ValueType::unsigned_integer) return static_cast<Exact>(number.unsigned_integer());
  return number.number();
}

/// `rounded` is the element as a double. That is exact for every dtype but the 64-bit integers, which are
/// read again.
Exact exact(const TensorView& tensor, std::size_t index, double rounded) {
  if (tensor.dtype() == DType::i64) return static_cast<Exact>(tensor.values<std::int64_t>()[index]);
  if (tensor.dtype() == DType::u64) return static_cast<Exact>(tensor.values<std::uint64_t>()[index]);
  return rounded;
}

/// The elements of two tensors that do not agree.
struct Disagreements {
  std::size_t count = 0;
  std::size_t worst_index = 0;
  Exact worst = 0;

  void add(std::size_t index, Exact distance) {
    if (count++ > 0 && distance <= worst) return;
    worst_index = index;
    worst = distance;
  }
};

class Comparison {
 public:
  Comparison(const Model& first, const DiffOptions& options) : options_(options), progress_(first.fields()) {}

  std::vector<Difference> run(const Model& first, const Model& second) && {
    if (first.kind() != second.kind()) found_.push_back({"kind", first.kind() + " and " + second.kind()});
    // In a user's own record, `origin` is a field like any other.
    const bool own_fields = has_users_fields(first.kind()) || has_users_fields(second.kind());
    compare_records(first.fields(), second.fields(), own_fields ? nullptr : "origin");
    return std::move(found_);
  }

 private:
  void report(std::string description, std::optional<double> largest = {}) {
    found_.push_back({shortened(std::string_view(path_).substr(1)), std::move(description), largest});
  }

  void compare_under(std::string_view step, const Value* first, const Value* second) {
    const std::size_t length = path_.size();
    (path_ += '.') += step;
    if (first == nullptr) {
      report("only in the second: " + value_text(*second));
    } else if (second == nullptr) {
      report("only in the first: " + value_text(*first));
    } else {
      compare(*first, *second);
    }
    path_.resize(length);
  }

  void compare_records(const Record& first, const Record& second, const char* ignored = nullptr) {
    const auto counts = [&](const Field& field) { return ignored == nullptr || field.name != ignored; };
    for (const Field& field : first) {
      if (counts(field)) compare_under(field.name, &field.value, second.find(field.name));
    }
    for (const Field& field : second) {
      if (counts(field) && !first.contains(field.name)) compare_under(field.name, nullptr, &field.value);
    }
  }

  void compare_lists(const List& first, const List& second) {
    for (std::size_t i = 0; i < std::max(first.size(), second.size()); ++i) {
      compare_under(std::to_string(i), i < first.size() ? &first[i] : nullptr,
                    i < second.size() ? &second[i] : nullptr);
    }
  }

  void compare(const Value& first, const Value& second) {
    const auto both = [&](ValueType type) { return first.type() == type && second.type() == type; };
    if (both(ValueType::record)) return compare_records(first.record(), second.record());
    if (both(ValueType::list)) return compare_lists(first.list(), second.list());
    if (both(ValueType::tensor)) return compare_tensors(first.tensor(), second.tensor());
    if (both(ValueType::tagged) && first.tagged().tag() == second.tagged().tag()) {
      return compare(first.tagged().value(), second.tagged().value());
    }
    if (first == second) return;
    const std::string texts = value_text(first) + " and " + value_text(second);
    if (!is_number(first) || !is_number(second)) {
      report(value_text(first) == value_text(second) ? "the contents differ: " + texts : texts);
    } else if (const auto distance = disagreement(exact(first), exact(second))) {
      report(texts, static_cast<double>(*distance));
    }
  }

  void compare_tensors(const Tensor& first, const Tensor& second) {
    const TensorView left = as_real(first);
    const TensorView right = as_real(second);
    const bool numbers = is_real(left.dtype()) && is_real(right.dtype());
    const bool texts = left.dtype() == DType::text && right.dtype() == DType::text;
    const std::string types = tensor_text(first) + " and " + tensor_text(second);
    if (first == second) {
      // Nothing to report.
    } else if (first.shape() != second.shape() || left.shape() != right.shape()) {
      report(types);
    } else if (numbers || texts) {
      const Disagreements found = numbers ? compare_numbers(left, right) : compare_texts(left, right);
      report_elements(left, right, found, first.dtype() == second.dtype() ? "" : types);
    } else {
      report(first.dtype() == second.dtype() ? "the contents differ: " + types : types);
    }
    progress_.advance(left.size());
  }

  void report_elements(const TensorView& left, const TensorView& right, const Disagreements& found,
                       const std::string& other_types) {
    if (found.count == 0) {
      if (!other_types.empty()) report(other_types + "; the values agree");
      return;
    }
    const bool texts = left.dtype() == DType::text;
    const auto shown = [&](const TensorView& tensor) {
      return texts ? in_quotes(element_text(tensor, found.worst_index))
                   : exact_text(tensor, found.worst_index);
    };
    const auto largest = static_cast<double>(found.worst);
    report(fmt::format("{}{} of {} {}, {} at {}: {} and {}", other_types.empty() ? "" : other_types + "; ",
                       found.count, counted(left.size(), "value"), found.count == 1 ? "differs" : "differ",
                       texts ? "first" : fmt::format("by up to {:.6g}", largest),
                       shape_text(position_of(found.worst_index, left.shape())), shown(left), shown(right)),
           texts ? std::nullopt : std::optional(largest));
  }

  static Disagreements compare_texts(const TensorView& left, const TensorView& right) {
    Disagreements found;
    for (std::size_t i = 0; i < left.size(); ++i) {
      if (left.values<std::string>()[i] != right.values<std::string>()[i]) found.add(i, 0);
    }
    return found;
  }

  [[nodiscard]] Disagreements compare_numbers(const TensorView& left, const TensorView& right) const {
    Disagreements found;
    std::array<double, block_size> lefts{};
    std::array<double, block_size> rights{};
    for (std::size_t start = 0; start < left.size(); start += block_size) {
      check_cancelled();
      const std::size_t count = std::min(block_size, left.size() - start);
      copy_as_doubles(left, start, {lefts.data(), count});
      copy_as_doubles(right, start, {rights.data(), count});
      for (std::size_t i = 0; i < count; ++i) {
        const auto distance =
            disagreement(exact(left, start + i, lefts[i]), exact(right, start + i, rights[i]));
        if (distance) found.add(start + i, *distance);
      }
    }
    return found;
  }

  /// How far apart two numbers are, or nothing if they agree.
  [[nodiscard]] std::optional<Exact> disagreement(Exact first, Exact second) const {
    if (first == second || (std::isnan(first) && std::isnan(second))) return std::nullopt;
    if (!std::isfinite(first) || !std::isfinite(second)) return std::numeric_limits<Exact>::infinity();
    const Exact distance = std::abs(first - second);
    if (distance <= options_.atol + (options_.rtol * std::abs(second))) return std::nullopt;
    return distance;
  }

  const DiffOptions& options_;
  ElementProgress progress_;
  /// The path of the value being compared, with a dot before each part, as in ".layers.0.bias".
  std::string path_;
  std::vector<Difference> found_;
};

}  // namespace

std::vector<Difference> diff(const Model& first, const Model& second, const DiffOptions& options) {
  for (const auto& [name, tolerance] : {std::pair("rtol", options.rtol), std::pair("atol", options.atol)}) {
    if (!std::isfinite(tolerance) || tolerance < 0) {
      throw InvalidInput(expected_found("a finite number of at least 0", value_text(tolerance)),
                         {.field = name});
    }
  }
  const WorkScope scope(options.work);
  return Comparison(first, options).run(first, second);
}

}  // namespace modelkeep
