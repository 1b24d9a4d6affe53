#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <tuple>
#include <variant>

#include "kernels/dense.h"

namespace modelkeep::network {

/// Packs each of a network's matrices once, however many steps or plans use it. A matrix is known by its
/// address, so the weights must outlive this. Copies share the packed memory.
class PackedWeights {
 public:
  /// The arguments of these three are those of kernels::PackedMatrix.
  template <class T>
  kernels::PackedMatrix<T> matrix(const T* values, std::size_t depth, std::size_t columns,
                                  std::size_t depth_stride, std::size_t column_stride,
                                  const T* bias = nullptr) {
    const Key key{address(values), depth, columns, depth_stride, column_stride, address(bias)};
    auto found = matrices_.find(key);
    if (found == matrices_.end()) {
      const kernels::PackedMatrix<T> packed(values, depth, columns, depth_stride, column_stride, bias);
      found = matrices_.emplace(key, packed).first;
    }
    return std::get<kernels::PackedMatrix<T>>(found->second);
  }
  template <class T>
  kernels::PackedMatrix<T> from_rows(const T* values, std::size_t depth, std::size_t columns,
                                     const T* bias = nullptr) {
    return matrix(values, depth, columns, columns, 1, bias);
  }
  template <class T>
  kernels::PackedMatrix<T> from_transposed(const T* values, std::size_t columns, std::size_t depth,
                                           const T* bias = nullptr) {
    return matrix(values, depth, columns, 1, depth, bias);
  }

  /// How many matrices have been packed.
  [[nodiscard]] std::size_t size() const { return matrices_.size(); }

 private:
  using Key = std::tuple<std::uintptr_t, std::size_t, std::size_t, std::size_t, std::size_t, std::uintptr_t>;

  static std::uintptr_t address(const void* values) { return reinterpret_cast<std::uintptr_t>(values); }

  std::map<Key, std::variant<kernels::PackedMatrix<float>, kernels::PackedMatrix<double>>> matrices_;
};

}  // namespace modelkeep::network
