#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "formats/tensor_reader.h"
#include "modelkeep/tensor.h"

// PyTorch and NumPy store a tensor as a view: a rule for picking its elements out of a run of bytes. This
// folder turns views into ordinary row-major tensors, for both formats.
namespace modelkeep::arrays {

/// How one stored element becomes elements of a Tensor.
struct ElementType {
  DType dtype = DType::u8;
  std::size_t bytes = 1;
  /// Whether it is split along a new last axis, as a complex128 is into two f64. Otherwise it is one element
  /// of `dtype`, or, for f4, two that follow each other on the last axis.
  bool split = false;
  bool complex = false;
  bool big_endian = false;
};

struct View {
  ElementType type;
  Shape shape;
  /// For each axis, how many elements lie between one of its items and the next. 0 repeats an item.
  std::vector<std::size_t> strides;
  /// Where the first element is, in bytes.
  std::uint64_t offset = 0;
  /// The values are the complex conjugates, or the negatives, of those that are stored.
  bool conjugated = false;
  bool negated = false;
};

/// The strides of an array with no gaps, whose last axis, or first, varies fastest.
[[nodiscard]] std::vector<std::size_t> row_major_strides(const Shape& shape);
[[nodiscard]] std::vector<std::size_t> column_major_strides(const Shape& shape);

/// The tensor that a view makes. Throws CorruptFile if its size overflows, or if it reaches past the
/// `stored_bytes` that it is a view of. Everything else in this folder takes only views that have passed.
[[nodiscard]] TensorInfo checked_info(const View& view, std::uint64_t stored_bytes);

/// Turns stored numbers of a view, in place, into those of a Tensor: little-endian, with their true signs,
/// and with every bool 0 or 1. `numbers` must start at the start of an element if they are complex.
void normalise(const View& view, std::span<std::byte> numbers);

/// The tensor of a view of bytes that are in memory.
[[nodiscard]] Tensor copy_view(const View& view, std::span<const std::byte> stored);

}  // namespace modelkeep::arrays
