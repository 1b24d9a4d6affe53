#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "models/kind.h"

// Helpers for reading the arrays that training produced, such as coefficients and cluster centres. Each one
// validates a field and returns a view into the model's Record. `open_learned`, at the end, also lets a kind
// open a model that was saved before it was trained.
namespace modelkeep {

/// The limit on a feature count that a model only states. Where a stored matrix implies the count, the size
/// of the file already limits it.
inline constexpr std::size_t max_features = std::size_t{1} << 30U;

/// A row-major matrix in a model's Record.
struct StoredMatrix {
  const double* values = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;

  [[nodiscard]] const double* row(std::size_t index) const { return values + index * columns; }
  [[nodiscard]] std::size_t size() const { return rows * columns; }
};

/// The mean of the rows. Models move their input there first, since far from zero a product loses digits.
[[nodiscard]] std::vector<double> middle_of(const StoredMatrix& points);

/// Reads an f64 tensor whose values must all be finite. An axis given as `any_extent` may have any length but
/// 0. The next three functions do the same for particular shapes.
const Tensor& finite_tensor(Fields& fields, std::string_view name, const Shape& shape);
std::span<const double> finite_vector(Fields& fields, std::string_view name, std::size_t length = any_extent);
StoredMatrix finite_matrix(Fields& fields, std::string_view name, std::size_t rows = any_extent,
                           std::size_t columns = any_extent);
/// Returns null if the field is absent.
const double* optional_finite(Fields& fields, std::string_view name, const Shape& shape);
/// Like `finite_matrix`, but the matrix may have no rows: a fit can end with no support vectors or core
/// points.
StoredMatrix point_matrix(Fields& fields, std::string_view name);

/// A field of targets has the shape [rows] or [rows, outputs]. Returns `outputs`, or nothing for the first
/// form. Predictions keep the same form, so [rows, 1] stays different from [rows].
std::optional<std::size_t> output_axis(Fields& fields, std::string_view name);
/// [rows, outputs], or [rows] if `outputs` is empty.
Shape with_output_axis(std::size_t rows, std::optional<std::size_t> outputs);

/// Reads a field of `length` group sizes (i64), each at least `least`, that must add up to `total`. Returns
/// where each group starts, followed by `total`.
std::vector<std::size_t> group_offsets(Fields& fields, std::string_view name, std::size_t length,
                                       std::size_t least, std::size_t total);

/// Fails with "name[index]: expected ..., found ...".
[[noreturn]] void refuse_element(Fields& fields, std::string_view name, std::size_t index,
                                 std::string_view expected);

/// The default to pass to Fields for a setting that a fitted model must state and an unfitted one may omit.
template <class T>
std::optional<T> unless_fitted(bool fitted, T placeholder) {
  return fitted ? std::nullopt : std::optional(placeholder);
}

/// A Predictor of a kind whose models may be saved before they are fitted. It has two static members:
/// - `learned`, the names of all the fields that fitting produces;
/// - `check_settings(fields)`, which reads and validates all the other fields, the settings.
template <class T>
concept Fittable = std::derived_from<T, Predictor> && requires(Fields& fields) {
  { *T::learned.begin() } -> std::convertible_to<std::string_view>;
  T::check_settings(fields);
};

/// The Predictor of a model with no learned fields. A decoder that knows a better reason for their absence
/// than that the model was never fitted leaves it in `origin.cannot_run`.
std::unique_ptr<Predictor> unfitted(const Fields& fields);

/// The `Kind::open` of such a kind. If the model has any learned field, T's constructor validates it. If it
/// has none, it is unfitted: its settings are checked, and it can be converted but not run.
template <Fittable T>
std::unique_ptr<Predictor> open_learned(Fields& fields) {
  if (std::ranges::any_of(T::learned, [&](std::string_view name) { return fields.has(name); }))
    return open_as<T>(fields);
  T::check_settings(fields);
  return unfitted(fields);
}

}  // namespace modelkeep
