#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "kernels/activations.h"

// Matrix products in float and double. Every function runs on the calling thread; callers share
// rows among threads. An output is always one sum over ascending depth, so its bits depend neither
// on the other rows of the call nor on how rows were shared.
namespace modelkeep::kernels {

/// The right-hand side of a product, `depth` x `columns`, copied into the order that kernels read.
/// Immutable, cheap to copy and safe to share between threads.
template <class T>
class PackedMatrix {
 public:
  /// Columns are stored in panels one cache line wide, the last one padded with zeros.
  static constexpr std::size_t panel_width = 64 / sizeof(T);

  PackedMatrix() = default;
  /// Element (k, j) is values[k * depth_stride + j * column_stride]. `bias` is null or has one
  /// value for each column.
  PackedMatrix(const T* values, std::size_t depth, std::size_t columns, std::size_t depth_stride,
               std::size_t column_stride, const T* bias = nullptr);

  /// From row-major [depth, columns]: the product is x W + bias.
  static PackedMatrix from_rows(const T* values, std::size_t depth, std::size_t columns,
                                const T* bias = nullptr) {
    return {values, depth, columns, columns, 1, bias};
  }
  /// From row-major [columns, depth]: the product is x W^T + bias.
  static PackedMatrix from_transposed(const T* values, std::size_t columns, std::size_t depth,
                                      const T* bias = nullptr) {
    return {values, depth, columns, 1, depth, bias};
  }

  [[nodiscard]] std::size_t depth() const { return depth_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] const T* panels() const { return storage_.get(); }
  [[nodiscard]] const T* bias() const { return bias_; }

 private:
  std::shared_ptr<T[]> storage_;
  const T* bias_ = nullptr;
  std::size_t depth_ = 0;
  std::size_t columns_ = 0;
};

/// The left-hand side of a product. Element (i, k) is values[i * stride + k].
template <class T>
struct StridedRows {
  const T* values = nullptr;
  std::size_t count = 0;
  std::size_t stride = 0;
  /// When set, these replace i * stride and k, which lets a convolution read its windows in place.
  const std::uint32_t* row_offsets = nullptr;
  const std::uint32_t* depth_offsets = nullptr;
  /// Memory that the caller will read next. A product fetches it into the cache bit by bit as it computes, so
  /// that the arithmetic and the wait for memory overlap.
  std::span<const std::byte> upcoming = {};
};

struct ProductOptions {
  Activation activation = {};
  /// Start each sum from what `out` holds, not from zero.
  bool accumulate = false;
};

/// out = activation(rows x weights + bias). Rows of `out` are `out_stride` apart and must not
/// overlap the input.
void multiply(const StridedRows<float>& rows, const PackedMatrix<float>& weights, float* out,
              std::size_t out_stride, ProductOptions options = {});
void multiply(const StridedRows<double>& rows, const PackedMatrix<double>& weights, double* out,
              std::size_t out_stride, ProductOptions options = {});

/// A borrowed row-major matrix whose rows are `stride` apart.
struct MatrixView {
  const double* values = nullptr;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t stride = 0;
};

/// out += a^T b, where a and b have the same number of rows and out is a.columns x b.columns.
void add_transposed_product(const MatrixView& a, const MatrixView& b, double* out, std::size_t out_stride);

/// out += a^T a, on and above the diagonal of rows [begin, end) of the row-major square `out`.
/// Entries of those rows below the diagonal become meaningless. Threads may take disjoint ranges,
/// best of 100 rows or more; early rows cost the most.
void add_gram_upper(const MatrixView& a, double* out, std::size_t out_stride, std::size_t begin,
                    std::size_t end);

}  // namespace modelkeep::kernels
