// Dense products and plain convolutions, where most networks spend their time. A convolution is a matrix
// product whose rows are its windows, read in place. Both also do the work that fusion.h merged into them.

#include "models/network/engine/products.h"

#include <algorithm>
#include <span>

#include "core/parallel.h"
#include "core/sizes.h"
#include "core/work_scope.h"
#include "kernels/dense_fused.h"
#include "models/network/engine/window_offsets.h"
#include "models/network/engine/working_memory.h"

namespace modelkeep::network {
namespace {

// A long product is cut into pieces of rows. Each piece reads all the weights, so it should not be too short.
constexpr std::size_t least_rows_of_piece = 8 * tile_height;
// Cancelling is noticed between pieces.
constexpr std::size_t max_multiplications_of_piece = 4'000'000;
// Less than a few microseconds of work is not worth handing to another thread.
constexpr std::size_t least_multiplications_of_share = 200'000;

/// A product's weights, with all that follows the sum.
template <class T>
class FusedProduct {
 public:
  FusedProduct(kernels::PackedMatrix<T> weights, const PlanStep& step)
      : weights_(std::move(weights)), activation_(step.activation.each) {
    constexpr std::size_t panel = kernels::PackedMatrix<T>::panel_width;
    if (step.affine) affine_.emplace(*step.affine, ceil_div(weights_.columns(), panel) * panel);
  }

  /// Computes the batch's output rows from `first_row` on.
  void multiply(const kernels::StridedRows<T>& rows, const Batch<T>& batch, std::size_t first_row) const {
    const std::size_t offset = first_row * weights_.columns();
    kernels::AfterSum<T> after;
    if (affine_) after = {affine_->center.data(), affine_->scale.data(), affine_->shift.data()};
    if (batch.inputs.size() > 1) after.addend = batch.inputs[1] + offset;
    kernels::multiply(rows, weights_, batch.out + offset, weights_.columns(), {activation_}, after);
  }

  /// Cuts a product of `lines * line_rows` rows into pieces of whole lines, and calls `piece(begin, end)`
  /// with the lines of each. The number of pieces is a multiple of the threads that share them.
  void in_pieces(std::size_t lines, std::size_t line_rows, std::size_t threads,
                 FunctionRef<void(std::size_t, std::size_t)> piece) const {
    const std::size_t line_work = line_rows * weights_.depth() * weights_.columns();
    if (lines * line_work < 2 * least_multiplications_of_share) return piece(0, lines);
    const std::size_t shares = std::min(threads, lines * line_work / least_multiplications_of_share);
    const std::size_t longest =
        std::max(ceil_div(least_rows_of_piece, line_rows), max_multiplications_of_piece / line_work);
    const std::size_t pieces = ceil_div(lines, longest * shares) * shares;
    const std::size_t unit = line_rows < tile_height ? tile_height : 1;
    const std::size_t length = ceil_div(ceil_div(lines, pieces), unit) * unit;
    if (shares > 1) return parallel_for(lines, length, piece);
    for (std::size_t begin = 0; begin < lines; begin += length) {
      if (begin > 0) check_cancelled();
      piece(begin, std::min(lines, begin + length));
    }
  }

 private:
  kernels::PackedMatrix<T> weights_;
  kernels::Activation activation_;
  std::optional<AffineVectors<T>> affine_;
};

/// Copies a band of a sample with its zero padding. A line is all that lies at one index of the first axis,
/// and a band is some consecutive lines.
class BandPadder {
 public:
  BandPadder(const Window& window, const InputPadding& padding)
      : before_(padding.before.front()),
        real_lines_(padding.extents.front()),
        real_line_size_(strides_of(padding.extents, window.channels).front()) {
    const Shape strides = strides_of(window.extents, window.channels);
    line_size_ = strides.front();
    if (line_size_ == real_line_size_) return;
    run_starts_ = grid_offsets({padding.extents.begin() + 1, padding.extents.end() - 1},
                               {strides.begin() + 1, strides.end()});
    for (std::uint32_t& start : run_starts_) {
      for (std::size_t axis = 1; axis < strides.size(); ++axis)
        start += static_cast<std::uint32_t>(padding.before[axis] * strides[axis]);
    }
  }

  [[nodiscard]] std::size_t line_size() const { return line_size_; }

  /// Writes lines [begin, end) of the padded sample to `band`.
  template <class T>
  void copy(const T* sample, std::size_t begin, std::size_t end, T* band) const {
    const std::size_t first = std::max(begin, before_);
    const std::size_t last = std::min(end, before_ + real_lines_);
    T* written = band;
    const auto place = [&](const T* from, std::size_t count, std::size_t offset) {
      std::fill(written, band + offset, T{0});
      written = std::copy_n(from, count, band + offset);
    };
    if (first < last && run_starts_.empty()) {
      place(sample + (first - before_) * line_size_, (last - first) * line_size_,
            (first - begin) * line_size_);
    } else if (first < last) {
      const std::size_t run = real_line_size_ / run_starts_.size();
      const T* from = sample + (first - before_) * real_line_size_;
      for (std::size_t line = first; line < last; ++line) {
        for (const std::uint32_t start : run_starts_)
          place(std::exchange(from, from + run), run, (line - begin) * line_size_ + start);
      }
    }
    std::fill(written, band + (end - begin) * line_size_, T{0});
  }

 private:
  std::size_t before_;
  std::size_t real_lines_;
  std::size_t real_line_size_;
  std::size_t line_size_ = 0;
  /// Where each run of real values starts within a padded line. Empty if lines have no padding in them.
  std::vector<std::uint32_t> run_starts_;
};

/// The offset of each value of a window from its start, in the order of the kernel's rows.
std::vector<std::uint32_t> depth_offsets_of(const WindowOffsets& window) {
  std::vector<std::uint32_t> offsets;
  for (const std::uint32_t tap : window.taps) {
    for (std::uint32_t channel = 0; channel < window.channels; ++channel) offsets.push_back(tap + channel);
  }
  return offsets;
}

/// Each thread pads only the band that its own windows cover, so no thread waits for a pass of padding.
template <class T>
auto convolve_with_padding(const Convolution& convolution, const PlanStep& step, FusedProduct<T> product) {
  const Window& window = convolution.window;
  const WindowOffsets offsets(window);
  return
      [product = std::move(product), padder = BandPadder(window, *convolution.padding),
       starts = offsets.starts, depth_offsets = depth_offsets_of(offsets), lines = window.positions.front(),
       stride = window.strides.front(), reach = (window.size.front() - 1) * window.dilation.front() + 1,
       in_size = step.input_size](const Batch<T>& batch) {
        const std::size_t line_rows = starts.size() / lines;
        for (std::size_t sample = 0; sample < batch.samples; ++sample) {
          product.in_pieces(lines, line_rows, batch.threads, [&](std::size_t begin, std::size_t end) {
            const std::size_t band_lines = (end - begin - 1) * stride + reach;
            const auto memory =
                working_memory(MemoryUse::padded_band, band_lines * padder.line_size() * sizeof(T));
            T* const band = reinterpret_cast<T*>(memory.get());
            padder.copy(batch.in + sample * in_size, begin * stride, begin * stride + band_lines, band);
            // Windows lie in every band as they do in the first, so the first of `starts` serve for all.
            product.multiply({.values = band,
                              .count = (end - begin) * line_rows,
                              .row_offsets = starts.data(),
                              .depth_offsets = depth_offsets.data()},
                             batch, sample * starts.size() + begin * line_rows);
          });
        }
      };
}

template <class T>
auto convolve_in_place(const Convolution& convolution, const PlanStep& step, FusedProduct<T> product) {
  const WindowOffsets offsets(convolution.window);
  // Samples with few positions share a product, so that its tiles are full.
  const std::size_t positions = offsets.starts.size();
  const std::size_t group =
      positions < least_rows_of_piece && step.input_size < (1U << 20U) ? tile_height : 1;
  std::vector<std::uint32_t> starts;
  for (std::size_t sample = 0; sample < group; ++sample) {
    for (const std::uint32_t start : offsets.starts)
      starts.push_back(static_cast<std::uint32_t>(sample * step.input_size + start));
  }
  return [product = std::move(product), starts = std::move(starts), depth_offsets = depth_offsets_of(offsets),
          positions, group, in_size = step.input_size](const Batch<T>& batch) {
    for (std::size_t first = 0; first < batch.samples; first += group) {
      const std::size_t rows = std::min(group, batch.samples - first) * positions;
      product.in_pieces(rows, 1, batch.threads, [&](std::size_t begin, std::size_t end) {
        product.multiply({.values = batch.in + first * in_size,
                          .count = end - begin,
                          .row_offsets = starts.data() + begin,
                          .depth_offsets = depth_offsets.data()},
                         batch, first * positions + begin);
      });
    }
  };
}

}  // namespace

template <class T>
Operation<T> prepare(const Product& product, const PlanStep& step, PackedWeights& packed) {
  const T* values = product.weights.values<T>().data();
  const T* bias = values_or_null<T>(product.bias);
  const auto weights = product.transposed
                           ? packed.from_transposed(values, product.columns, product.depth, bias)
                           : packed.from_rows(values, product.depth, product.columns, bias);
  const auto run = [fused = FusedProduct<T>(weights, step), depth = product.depth,
                    rows = step.input_size / product.depth,
                    reads_input = step.inputs.front() == input_row](const Batch<T>& batch) {
    fused.in_pieces(batch.samples * rows, 1, batch.threads, [&](std::size_t begin, std::size_t end) {
      // Each tile of rows fetches the next one, which matters if they are the caller's and so not yet cached.
      const std::span next(batch.in + std::min(begin + tile_height, end) * depth, batch.in + end * depth);
      fused.multiply({.values = batch.in + begin * depth,
                      .count = end - begin,
                      .stride = depth,
                      .upcoming = reads_input ? std::as_bytes(next) : std::span<const std::byte>()},
                     batch, begin);
    });
  };
  Operation<T> operation{.run = run, .activates = true, .weight_count = product.weights.size()};
  if (is_plain_product_of_input(step)) {
    operation.run_sparse = [weights, each = step.activation.each](const kernels::ListedRows& in, T* out) {
      kernels::multiply(in, weights, out);
      activate({each}, out, in.count * weights.columns());
    };
  }
  return operation;
}

template <class T>
Operation<T> plain_convolution(const Convolution& convolution, const PlanStep& step, PackedWeights& packed) {
  const std::size_t depth = size_of(convolution.window.size) * convolution.window.channels;
  FusedProduct<T> product(packed.from_rows(convolution.weights.values<T>().data(), depth,
                                           convolution.channels, values_or_null<T>(convolution.bias)),
                          step);
  Operation<T> operation{.run = {}, .activates = true, .weight_count = convolution.weights.size()};
  if (convolution.padding) {
    operation.run = convolve_with_padding(convolution, step, std::move(product));
  } else {
    operation.run = convolve_in_place(convolution, step, std::move(product));
  }
  return operation;
}

MODELKEEP_INSTANTIATE_OPERATION(Product);
template Operation<float> plain_convolution(const Convolution&, const PlanStep&, PackedWeights&);
template Operation<double> plain_convolution(const Convolution&, const PlanStep&, PackedWeights&);

}  // namespace modelkeep::network
