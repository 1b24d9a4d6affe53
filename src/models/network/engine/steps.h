#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "kernels/activations.h"
#include "modelkeep/tensor.h"

// The general operations that every named layer is expressed in. Sizes describe one sample, and
// have been checked against each other and against the weights.
namespace modelkeep::network {

/// A function of each value, then a softmax over runs of `softmax_width` values unless that is 0.
struct Activation {
  kernels::Activation each = {};
  std::size_t softmax_width = 0;

  [[nodiscard]] bool is_identity() const {
    return each.function == kernels::Function::identity && softmax_width == 0;
  }
};

/// A window that slides over channels-last data and never leaves it; padding is a step of its own.
struct Window {
  Shape extents;
  Shape size;
  Shape strides;
  Shape dilation;
  /// How many places the window takes along each axis.
  Shape positions;
  std::size_t channels = 0;
};

struct Copy {};

/// Rows of `depth` values times a matrix, stored [depth, columns] or else transposed.
struct Product {
  std::size_t depth = 0;
  std::size_t columns = 0;
  Tensor weights;
  std::optional<Tensor> bias;
  bool transposed = false;
};

struct Convolution {
  enum class Mode : std::uint8_t { plain, depthwise, transposed };
  Mode mode = Mode::plain;
  /// Over the input, or over the output if transposed.
  Window window;
  /// The channels on the other side.
  std::size_t channels = 0;
  Tensor weights;
  std::optional<Tensor> bias;
};

struct Pooling {
  bool average = false;
  Window window;
  /// Where the real cells lie within the padded extents.
  Shape real_begin;
  Shape real_end;
};

/// Scales each run of `width` values to unit variance about its mean, or to unit length.
struct Normalization {
  std::size_t width = 0;
  bool unit_length = false;
  double epsilon = 0;
};

/// (x - mean) / sqrt(variance + epsilon) * gamma + beta over runs of `width` values. Each part
/// is optional, and holds `width` values or one for all.
struct Affine {
  std::size_t width = 0;
  std::optional<Tensor> gamma = {};
  std::optional<Tensor> beta = {};
  std::optional<Tensor> mean = {};
  std::optional<Tensor> variance = {};
  double epsilon = 0;
};

/// Multiplies negative values by `slopes`, broadcast to `shape`.
struct Leak {
  Shape shape;
  Tensor slopes;
};

/// Replaces each index by that row of `table`.
struct Lookup {
  Tensor table;
};

struct Recurrence {
  enum class Cell : std::uint8_t { simple, lstm, gru };
  Cell cell = Cell::simple;
  std::size_t length = 0;
  std::size_t features = 0;
  std::size_t units = 0;
  Tensor kernel;
  Tensor recurrent_kernel;
  Tensor bias;
  Activation activation;
  bool keep_sequence = false;
};

/// Output axis i is input axis order[i].
struct Permutation {
  Shape shape;
  Shape order;
};

/// Pads, crops, repeats, reverses or interpolates along one axis.
struct Resampling {
  enum class Mode : std::uint8_t { shift, reverse, nearest, bilinear, bicubic, lanczos3, lanczos5 };
  Mode mode = Mode::shift;
  std::size_t length = 0;
  std::size_t new_length = 0;
  /// The values that one position along the axis holds.
  std::size_t inner = 0;
  /// For `shift`: where input position 0 goes, and what stands where no input does.
  std::ptrdiff_t offset = 0;
  double fill = 0;
};

using Operator = std::variant<Copy, Product, Convolution, Pooling, Normalization, Affine, Leak, Lookup,
                              Recurrence, Permutation, Resampling>;

struct Step {
  Operator op;
  std::size_t input_size = 0;
  std::size_t output_size = 0;
  Activation activation = {};
};

/// Roughly the multiplications or comparisons for one sample. A double, since windows multiply many sizes.
[[nodiscard]] double work_of(const Step& step);

struct Plan {
  DType dtype = DType::f32;
  Shape input_shape;
  Shape output_shape;
  /// Output rows for each input row: GRX's Embedding makes a row of every index.
  std::size_t rows_per_sample = 1;
  std::vector<Shape> layer_inputs;
  std::vector<Step> steps;
};

/// For shapes whose size is known not to overflow.
[[nodiscard]] inline std::size_t size_of(const Shape& shape) {
  std::size_t size = 1;
  for (const std::size_t extent : shape) size *= extent;
  return size;
}

}  // namespace modelkeep::network
