// Fusion shortens a plan by having one step do the work of its neighbours too, while the values are still in
// the cache. For example, padding, a convolution, a batch normalization, a residual addition and a ReLU
// become a single convolution. A fused step works in a fixed order: its own operation, then `affine`, then
// the addition of its second input, and then its activation. Every merge must keep to that order.
//
// The steps are visited in order, and each is offered to the step that computes its latest input. It must be
// the latest, so that any other input is ready by the time that step runs. A step that was merged away keeps
// its place until the end, with a stand-in: the value that its readers read instead. The remaining steps are
// then numbered afresh.

#include "models/network/engine/fusion.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace modelkeep::network {
namespace {

// A convolution that pads for itself does so one band at a time, such as a few rows of one image (see
// BandPadder in products.cpp). If the window has fewer positions than these, along the first axis or in all,
// bands are too few to share among threads or too small for a fast matrix product. Padding then stays a step.
constexpr std::size_t least_band_axis_positions = 8;
constexpr std::size_t least_positions = 48;

/// The columns of the step's matrix product, or 0 if it is not one.
std::size_t product_columns(const PlanStep& step) {
  if (const auto* product = std::get_if<Product>(&step.op)) return product->columns;
  const auto* convolution = std::get_if<Convolution>(&step.op);
  return convolution != nullptr && convolution->mode == Convolution::Mode::plain ? convolution->channels : 0;
}

/// Whether the step only adds two values of the same shape, as a residual connection does.
bool is_plain_sum(const PlanStep& step) {
  const auto* op = std::get_if<Elementwise>(&step.op);
  return op != nullptr && op->combination == kernels::Combination::add && op->divisor == 1 &&
         op->left == op->right;
}

bool pads_with_zeros(const AxisRemap& remap) {
  return remap.mode == AxisRemap::Mode::shift && remap.fill == 0 && remap.offset >= 0 &&
         remap.new_length >= remap.length + static_cast<std::size_t>(remap.offset);
}

class Fuser {
 public:
  explicit Fuser(std::vector<PlanStep>& steps)
      : steps_(steps), readers_(steps.size() + 1), stand_ins_(steps.size() + 1) {
    std::iota(stand_ins_.begin(), stand_ins_.end(), input_row);
    for (const PlanStep& step : steps) {
      for (const ValueId input : step.inputs) ++readers_[input];
    }
  }

  void run() {
    for (ValueId value = 1; value <= steps_.size(); ++value) {
      PlanStep& step = steps_[value - 1];
      for (ValueId& input : step.inputs) input = stand_ins_[input];
      absorb_padding(step);
      const ValueId latest = std::ranges::max(step.inputs);
      if (PlanStep* source = open_source(latest); source != nullptr && merge_into(*source, step)) {
        stand_ins_[value] = latest;
        readers_[latest] = readers_[value];
      }
    }
    remove_merged_steps();
  }

 private:
  /// The step that computes a value, or null if it may not be changed: a second reader needs the value as it
  /// is, or the step already has an activation, which must stay last.
  PlanStep* open_source(ValueId value) {
    if (value == input_row || readers_[value] != 1) return nullptr;
    return steps_[value - 1].activation.is_identity() ? &steps_[value - 1] : nullptr;
  }

  /// `source` computes the latest input of `step`. Returns whether it now does the work of both.
  static bool merge_into(PlanStep& source, const PlanStep& step) {
    // A product with a second input has already absorbed an addition, and can now take only an activation.
    // That comes as a Copy, which any step can absorb.
    const std::size_t columns = source.inputs.size() == 1 ? product_columns(source) : 0;
    const auto* affine = std::get_if<Affine>(&step.op);
    if (affine != nullptr && affine->width == columns && !source.affine) {
      source.affine = *affine;
    } else if (is_plain_sum(step) && columns > 0) {
      source.inputs.push_back(std::ranges::min(step.inputs));
    } else if (!std::holds_alternative<Copy>(step.op)) {
      return false;
    }
    source.activation = step.activation;
    return true;
  }

  /// Has a convolution read the unpadded value and add the zeros itself. A plan pads with one AxisRemap step
  /// for each axis, first axis first, so walking back from the convolution meets the last axis first. A step
  /// does not name its axis, which is recognised by `inner`, the number of values at each position along it.
  void absorb_padding(PlanStep& step) {
    auto* convolution = std::get_if<Convolution>(&step.op);
    if (convolution == nullptr || convolution->mode != Convolution::Mode::plain) return;
    const Window& window = convolution->window;
    if (window.positions.front() < least_band_axis_positions || size_of(window.positions) < least_positions)
      return;
    InputPadding padding{.extents = window.extents, .before = Shape(window.extents.size())};
    std::size_t inner = window.channels;
    for (std::size_t axis = window.extents.size(); axis-- > 0; inner *= padding.extents[axis]) {
      const PlanStep* source = open_source(step.inputs.front());
      const auto* pad = source != nullptr ? std::get_if<AxisRemap>(&source->op) : nullptr;
      if (pad == nullptr || !pads_with_zeros(*pad) || pad->inner != inner ||
          pad->new_length != window.extents[axis])
        continue;
      padding.extents[axis] = pad->length;
      padding.before[axis] = static_cast<std::size_t>(pad->offset);
      stand_ins_[step.inputs.front()] = source->inputs.front();
      step.inputs.front() = source->inputs.front();
      step.input_size = source->input_size;
    }
    if (padding.extents != window.extents) convolution->padding = std::move(padding);
  }

  void remove_merged_steps() {
    std::vector<PlanStep> kept;
    std::vector<ValueId> new_ids(stand_ins_.size(), input_row);
    for (ValueId value = 1; value <= steps_.size(); ++value) {
      if (stand_ins_[value] != value) continue;
      for (ValueId& input : kept.emplace_back(std::move(steps_[value - 1])).inputs) input = new_ids[input];
      new_ids[value] = kept.size();
    }
    steps_ = std::move(kept);
  }

  std::vector<PlanStep>& steps_;
  /// For each value, how many times it is read.
  std::vector<std::size_t> readers_;
  /// For each value, the one that its readers read instead. That is itself unless its step was merged away.
  std::vector<ValueId> stand_ins_;
};

}  // namespace

Plan fuse(Plan plan) {
  Fuser(plan.steps).run();
  return plan;
}

}  // namespace modelkeep::network
