// Compares two models by walking their fields side by side, and reports each field that differs under its
// dotted path. tensor_diff.h compares the tensors that it meets.

#include "modelkeep/diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <exception>
#include <utility>

#include "api/comparable.h"
#include "api/open.h"
#include "api/output_format.h"
#include "api/tensor_diff.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/model_folder.h"
#include "modelkeep/error.h"
#include "models/data/data_kinds.h"
#include "models/network/network.h"

namespace modelkeep {
namespace {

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

/// In a user's own record `origin` is a field like any other, and in old weights it says how to run them.
bool origin_counts(const Model& model) {
  return has_users_fields(model.kind()) || network::needs_upgrade(model);
}

class Comparison {
 public:
  Comparison(const Contents& first, const Contents& second, const DiffOptions& options)
      : first_(first), second_(second), options_(options), tensors_(first, second, options) {}

  std::vector<Difference> run(const Record& first_notes, const Record& second_notes) && {
    const Model& first = first_.outline();
    const Model& second = second_.outline();
    if (first.kind() != second.kind()) found_.push_back({"kind", first.kind() + " and " + second.kind()});
    const bool with_origin = origin_counts(first) || origin_counts(second);
    compare_records(first.fields(), second.fields(), with_origin ? nullptr : "origin");
    path_ = ".notes";
    compare_records(first_notes, second_notes);
    tensors_.finish();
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
      report("only in the second: " + second_.describe(*second));
    } else if (second == nullptr) {
      report("only in the first: " + first_.describe(*first));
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
    const std::string texts = first_.describe(first) + " and " + second_.describe(second);
    if (!is_number(first) || !is_number(second)) {
      report(first_.describe(first) == second_.describe(second) ? "the contents differ: " + texts : texts);
    } else if (const auto distance = disagreement(exact(first), exact(second), options_)) {
      report(texts, static_cast<double>(*distance));
    }
  }

  void compare_tensors(const Tensor& first, const Tensor& second) {
    if (auto found = tensors_.compare(first, second)) report(std::move(found->description), found->largest);
  }

  const Contents& first_;
  const Contents& second_;
  const DiffOptions& options_;
  TensorComparer tensors_;
  /// The path of the value being compared, with a dot before each part, as in ".layers.0.bias".
  std::string path_;
  std::vector<Difference> found_;
};

void check_tolerances(const DiffOptions& options) {
  for (const auto& [name, tolerance] : {std::pair("rtol", options.rtol), std::pair("atol", options.atol)}) {
    if (!std::isfinite(tolerance) || tolerance < 0) {
      throw InvalidInput(expected_found("a finite number of at least 0", value_text(tolerance)),
                         {.field = name});
    }
  }
}

std::vector<Difference> diff_contents(const Contents& first, const Contents& second,
                                      const DiffOptions& options) {
  const WorkScope scope(options.work);
  const auto [left, right] = comparable_forms(first.outline(), second.outline());
  return Comparison(first.with(left), second.with(right), options)
      .run(first.outline().notes(), second.outline().notes());
}

/// One set of reading options serves two files, and may suit only one of them, as a stated type does when a
/// RustyML file is compared with its portable copy. A portable file says in full what it is, so one that they
/// do not suit is opened without them, and `misfit` is set to the error that they caused.
Contents open_for_diff(const Source& source, const LoadOptions& reading, std::exception_ptr& misfit) {
  try {
    return open_contents(source, reading).contents;
  } catch (const Error& error) {
    if (error.category() == ErrorCategory::cancelled) throw;
    misfit = std::current_exception();
  }
  try {
    OpenedContents opened =
        open_contents(source, {.format = std::string(portable_name), .limits = reading.limits});
    if (opened.facts.has_checksum) return std::move(opened.contents);
  } catch (const Error& error) {
    if (error.category() == ErrorCategory::cancelled) throw;
  }
  std::rethrow_exception(misfit);
}

}  // namespace

std::vector<Difference> diff(const Model& first, const Model& second, const DiffOptions& options) {
  check_tolerances(options);
  return diff_contents(Contents(first), Contents(second), options);
}

std::vector<Difference> diff_files(const std::filesystem::path& first, const std::filesystem::path& second,
                                   const DiffOptions& options, const LoadOptions& reading) {
  check_tolerances(options);
  const WorkScope comparing(options.work);
  const WorkScope scope(reading.work);
  return with_source(first, [&](const Source& first_source) {
    std::exception_ptr first_misfit;
    const Contents left = open_for_diff(first_source, reading, first_misfit);
    return with_source(second, [&](const Source& second_source) {
      std::exception_ptr second_misfit;
      const Contents right = open_for_diff(second_source, reading, second_misfit);
      if (first_misfit && second_misfit) std::rethrow_exception(second_misfit);
      return diff_contents(left, right, options);
    });
  });
}

}  // namespace modelkeep
