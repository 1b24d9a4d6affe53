#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "models/kind.h"

// Reading what a fit learned.
namespace modelkeep {

/// For a count of features that no stored values back.
inline constexpr std::size_t max_features = std::size_t{1} << 30U;

/// A row-major matrix in a model's Record.
struct StoredMatrix {
  const double* values = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;

  [[nodiscard]] const double* row(std::size_t index) const { return values + index * columns; }
  [[nodiscard]] std::size_t size() const { return rows * columns; }
};

/// An f64 tensor of finite values. An extent left open must not be 0.
const Tensor& finite_tensor(Fields& fields, std::string_view name, const Shape& shape);
std::span<const double> finite_vector(Fields& fields, std::string_view name, std::size_t length = any_extent);
StoredMatrix finite_matrix(Fields& fields, std::string_view name, std::size_t rows = any_extent,
                           std::size_t columns = any_extent);
/// Null if absent.
const double* optional_finite(Fields& fields, std::string_view name, const Shape& shape);
/// A finite matrix that may have no rows.
StoredMatrix point_matrix(Fields& fields, std::string_view name);

/// For a field that is [rows] for one output or [rows, T] for several: T, if it has that axis.
std::optional<std::size_t> output_axis(Fields& fields, std::string_view name);
Shape with_output_axis(std::size_t rows, std::optional<std::size_t> outputs);

/// int64 [length], each at least `least`, that add up to `total`; as offsets from 0 to `total`.
std::vector<std::size_t> group_offsets(Fields& fields, std::string_view name, std::size_t length,
                                       std::size_t least, std::size_t total);

/// Fails with "name[index]: expected ..., found ...".
[[noreturn]] void refuse_element(Fields& fields, std::string_view name, std::size_t index,
                                 std::string_view expected);

/// The default of a setting that only a fitted model must state.
template <class T>
std::optional<T> unless_fitted(bool fitted, T placeholder) {
  return fitted ? std::nullopt : std::optional(placeholder);
}

/// `Kind::open` for a Predictor that lists its `learned` fields. A model with none of them is unfitted,
/// and only `check_settings` looks at it.
template <class T>
std::unique_ptr<Predictor> open_learned(Fields& fields) {
  if (std::ranges::any_of(T::learned, [&](std::string_view name) { return fields.has(name); }))
    return open_as<T>(fields);
  T::check_settings(fields);
  return not_runnable(
      "this model was saved before it was fitted, so it has settings but nothing to predict with");
}

}  // namespace modelkeep
