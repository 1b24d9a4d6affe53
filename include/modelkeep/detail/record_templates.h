#pragma once

// The template bodies of record.h. Nothing here is for direct use.

#include "modelkeep/record.h"  // NOLINT(misc-header-include-cycle)

namespace modelkeep {
namespace detail {

/// An Eigen type that is a vector by its type, such as VectorXd. It is stored with one axis rather than two.
template <class T>
concept FixedAsVector = requires { requires bool(T::IsVectorAtCompileTime); };

template <class T>
Shape matrix_shape(const T& matrix) {
  const auto rows = static_cast<std::size_t>(matrix.rows());
  const auto columns = static_cast<std::size_t>(matrix.cols());
  return FixedAsVector<T> ? Shape{rows * columns} : Shape{rows, columns};
}

/// A matrix that owns its memory and can change size. Having resize() is not enough: Eigen's blocks and maps
/// have one that only asserts. So an Eigen type must also have conservativeResize(), which they lack.
template <class T>
concept ResizableMatrix = requires(T& matrix) {
  matrix.resize(1, 1);
} && (!requires { typename T::PlainObject; } || requires(T& matrix) { matrix.conservativeResize(1, 1); });

}  // namespace detail

template <class T>
Tensor Value::copy_matrix(const T& matrix) {
  using Index = decltype(matrix.rows());
  std::vector<typename T::Scalar> values;
  values.reserve(static_cast<std::size_t>(matrix.rows()) * static_cast<std::size_t>(matrix.cols()));
  const auto append = [&values](const auto& source) {
    for (Index row = 0; row < source.rows(); ++row) {
      for (Index column = 0; column < source.cols(); ++column) values.push_back(source(row, column));
    }
  };
  // A lazy expression, such as a product, is computed once rather than for each element.
  if constexpr (requires { matrix.eval(); }) {
    append(matrix.eval());
  } else {
    append(matrix);
  }
  return Tensor(std::move(values), detail::matrix_shape(matrix));
}

template <class T>
void Record::get_matrix(std::string_view name, T& target) const {
  using Index = decltype(target.rows());
  Shape shape = detail::matrix_shape(target);
  const bool resize = detail::ResizableMatrix<T> && (target.rows() == 0 || target.cols() == 0);
  if (resize) {
    // An empty matrix may still fix one extent, as Eigen's MatrixX3d does.
    for (std::size_t& extent : shape) extent = extent == 0 ? any_extent : extent;
  }
  const Tensor& stored = tensor_at(name, dtype_of<typename T::Scalar>, shape);
  if constexpr (detail::ResizableMatrix<T> && detail::FixedAsVector<T>) {
    if (resize) target.resize(static_cast<Index>(stored.size()));
  } else if constexpr (detail::ResizableMatrix<T>) {
    if (resize) target.resize(static_cast<Index>(stored.shape()[0]), static_cast<Index>(stored.shape()[1]));
  }
  if (stored.size() == 0) return;
  auto next = stored.values<typename T::Scalar>().begin();
  for (Index row = 0; row < target.rows(); ++row) {
    for (Index column = 0; column < target.cols(); ++column) target(row, column) = *next++;
  }
}

template <class T>
void Record::get_vector(std::string_view name, T& target) const {
  constexpr bool resizable = requires { target.resize(1); };
  const std::size_t extent = resizable && std::size(target) == 0 ? any_extent : std::size(target);
  const Tensor& stored = tensor_at(name, dtype_of<typename T::value_type>, {extent});
  if constexpr (resizable) target.resize(stored.size());
  auto next = std::begin(target);
  for (const auto& value : stored.values<typename T::value_type>()) *next++ = value;
}

template <class T>
void Record::get_to(std::string_view name,
                    T&& target) const {  // NOLINT(cppcoreguidelines-missing-std-forward)
  using Target = std::remove_cvref_t<T>;
  if constexpr (MatrixLike<Target>) {
    get_matrix(name, target);
  } else if constexpr (VectorLike<Target>) {
    get_vector(name, target);
  } else if constexpr (std::same_as<Target, std::string>) {
    target = scalar_at(name, DType::text).text();
  } else if constexpr (std::same_as<Target, bool>) {
    target = scalar_at(name, DType::boolean).boolean();
  } else if constexpr (std::floating_point<Target>) {
    target = static_cast<Target>(scalar_at(name, dtype_of<Target>).number());
  } else if constexpr (std::signed_integral<Target>) {
    target = static_cast<Target>(scalar_at(name, dtype_of<Target>).integer());
  } else {
    static_assert(std::unsigned_integral<Target>, "get_to takes a number, string, vector or matrix");
    target = static_cast<Target>(scalar_at(name, dtype_of<Target>).unsigned_integer());
  }
}

}  // namespace modelkeep
