#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "kernels/activations.h"
#include "kernels/layers.h"
#include "modelkeep/tensor.h"

// A plan is a network reduced to a few general operations, with no trace of layer names or of the library
// that trained it. Each step reads earlier values and computes one new value, so the steps form a graph and
// their order is an order in which to run them. Sizes describe one sample, and have been checked against
// each other and against the weights.
namespace modelkeep::network {

/// A function of each value, then a softmax over runs of `softmax_width` values unless that is 0.
struct Activation {
  kernels::Activation each = {};
  std::size_t softmax_width = 0;

  [[nodiscard]] bool is_identity() const {
    return each.function == kernels::Function::identity && softmax_width == 0;
  }
};

/// A window that slides over channels-last data and never leaves it: `extents` include any padding.
struct Window {
  Shape extents;
  Shape size;
  Shape strides;
  Shape dilation;
  /// How many places the window takes along each axis.
  Shape positions;
  std::size_t channels = 0;
};

/// With an activation, this is how a plan applies one as a step of its own.
struct Copy {};

/// Rows of `depth` values times a matrix, stored [depth, columns] or else transposed.
struct Product {
  std::size_t depth = 0;
  std::size_t columns = 0;
  Tensor weights;
  std::optional<Tensor> bias;
  bool transposed = false;
};

/// Padding with zeros that a convolution does itself, to bring its input up to its window's extents.
struct InputPadding {
  /// The extents of the input, without the padding.
  Shape extents;
  /// How many zeros come before the input along each axis. The rest come after it.
  Shape before;
};

struct Convolution {
  enum class Mode : std::uint8_t { plain, depthwise, transposed };
  Mode mode = Mode::plain;
  /// Over the input, or over the output if transposed.
  Window window;
  /// The channels of the output, or of the input if transposed.
  std::size_t channels = 0;
  Tensor weights;
  std::optional<Tensor> bias;
  /// Only fusion sets this, and only for a plain convolution.
  std::optional<InputPadding> padding = {};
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
struct ParametricRelu {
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
struct AxisRemap {
  enum class Mode : std::uint8_t { shift, reverse, nearest, bilinear, bicubic, lanczos3, lanczos5 };
  Mode mode = Mode::shift;
  std::size_t length = 0;
  std::size_t new_length = 0;
  /// How many values each position along the axis holds: the product of the later extents.
  std::size_t inner = 0;
  /// For `shift`: the output position of input position 0, and the value of padded cells.
  std::ptrdiff_t offset = 0;
  double fill = 0;
};

/// Combines two values element by element, and then divides by `divisor`. The three shapes have one rank, and
/// where an input has extent 1 it is stretched to the extent of the output, `shape`.
struct Elementwise {
  kernels::Combination combination = kernels::Combination::add;
  Shape shape = {};
  Shape left = {};
  Shape right = {};
  std::size_t divisor = 1;
};

/// Takes `runs[i]` values from each input i in turn, until the inputs are used up.
struct Concatenation {
  std::vector<std::size_t> runs;
};

using Operator = std::variant<Copy, Product, Convolution, Pooling, Normalization, Affine, ParametricRelu,
                              Lookup, Recurrence, Permutation, AxisRemap, Elementwise, Concatenation>;

/// Names what flows between steps. Value 0 is the input row, and step i computes value i + 1.
using ValueId = std::size_t;
inline constexpr ValueId input_row = 0;

struct PlanStep {
  Operator op;
  /// Earlier values. `input_size` is that of the first.
  std::vector<ValueId> inputs;
  std::size_t input_size = 0;
  std::size_t output_size = 0;
  /// Applied last.
  Activation activation = {};
  /// If the first input is a run of the caller's own cells, the column at which it starts. Errors use it.
  std::optional<std::size_t> first_column = {};
  /// Fusion may give a Product or a plain Convolution this, and a second input. They apply `affine` to their
  /// result, and then add that input.
  std::optional<Affine> affine = {};
};

/// Roughly the multiplications or comparisons for one sample. A double, since windows multiply many sizes.
[[nodiscard]] double work_of(const PlanStep& step);

/// Whether a step only multiplies the whole input row by a matrix, adds a bias and applies its activation.
[[nodiscard]] bool is_plain_product_of_input(const PlanStep& step);

/// There is at least one step. The last one computes the answer, and every other one contributes to it.
struct Plan {
  DType dtype = DType::f32;
  std::size_t input_size = 0;
  Shape output_shape = {};
  std::vector<PlanStep> steps = {};
};

/// For shapes whose size is known not to overflow.
[[nodiscard]] inline std::size_t size_of(const Shape& shape) {
  std::size_t size = 1;
  for (const std::size_t extent : shape) size *= extent;
  return size;
}

}  // namespace modelkeep::network
