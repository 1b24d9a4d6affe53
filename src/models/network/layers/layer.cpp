#include "models/network/layers/layer.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep::network {
namespace {

/// What one sample may take: values after any step and after all steps together, and operations.
struct Allowance {
  std::size_t step_values;
  std::size_t values;
  double work;
};

/// Padding, upsampling and pooling windows cost a file nothing, so beyond a fixed amount what they may ask
/// for is tied to what the caller and the file do supply. A step's tables take up to 12 bytes for each value.
Allowance allowance_for(std::size_t inputs, std::size_t weights) {
  const std::size_t step_values = std::max(std::size_t{1} << 22U, 1024 * inputs + 64 * weights);
  const auto uses_of_each = static_cast<double>(65536 + 64 * inputs);
  return {.step_values = std::min(step_values, max_sample_values),
          .values = (std::size_t{1} << 24U) + 32768 * inputs + 256 * weights,
          .work = 0x1p26 + static_cast<double>(inputs + weights) * uses_of_each};
}

/// Whether a weight leaves its input as it is. Format 1 stores these for weights that a layer lacks.
bool is_neutral(std::string_view name, const Tensor& weight) {
  const double neutral = name == "gamma" ? 1 : 0;
  return std::ranges::all_of(weight.to_doubles(), [neutral](double value) { return value == neutral; });
}

std::string weights_text(const std::vector<std::string>& names) {
  return names.empty() ? "no tensors"
                       : fmt::format("{} ({})", counted(names.size(), "tensor"), listing(names, "and"));
}

}  // namespace

Layer::Layer(Draft& draft, const Value& layer, std::size_t index)
    : draft_(&draft),
      index_(index),
      type_(&checked_layer_type(draft.conventions, layer, index)),
      record_(&layer.record()) {
  if (const Value* weights = record_->find("weights")) {
    if (weights->type() != ValueType::record) (*this)["weights"].refuse("tensors by name");
    weights_ = &weights->record();
  }
}

void Layer::lower() {
  check_weight_names();
  check_declared_input();
  type_->lower(*this);
  draft_->tensor_count += weights_ != nullptr ? weights_->size() : 0;
}

void Layer::check_weight_names() {
  for (const WeightName& weight : type_->weights) {
    if (!weight.toggle.empty()) static_cast<void>((*this)[weight.toggle].flag(true));
  }
  if (weights_ == nullptr && draft_->partial) return;
  const std::vector<std::string> expected = type_->weight_names(*record_);
  std::vector<std::string> found;
  const Record none;
  for (const auto& [name, value] : weights_ != nullptr ? *weights_ : none) {
    const bool is_tensor = value.type() == ValueType::tensor;
    const bool is_float =
        is_tensor && (value.tensor().dtype() == DType::f32 || value.tensor().dtype() == DType::f64);
    if (is_float && draft_->weight_count == 0) draft_->plan.dtype = value.tensor().dtype();
    if (!is_float || value.tensor().dtype() != draft_->plan.dtype) {
      throw StructureMismatch(
          expected_found("a tensor of f32 or f64, the same for every weight", value_text(value)),
          {.field = weight_path(name)});
    }
    draft_->weight_count += value.tensor().size();
    const bool left_out =
        std::ranges::count(type_->weights, name, &WeightName::name) > std::ranges::count(expected, name);
    if (!left_out || !is_neutral(name, value.tensor())) found.push_back(name);
  }
  if (!std::ranges::is_permutation(found, expected)) {
    throw StructureMismatch(
        expected_found(weights_text(expected) + " for " + type_->name, weights_text(found)),
        {.field = layer_path(index_)});
  }
}

void Layer::check_declared_input() const {
  const Setting declared = (*this)["input_shape"];
  if (!declared.given() || declared.items().empty()) return;
  const Shape expected = declared.sample_shape();
  if (expected != shape())
    refuse_input(fmt::format("of shape {}, as its input_shape says", shape_text(expected)));
}

Setting Layer::operator[](std::string_view setting) const {
  return {record_->find(setting), layer_path(index_, setting)};
}

const Tensor* Layer::find_weight(std::string_view name) const {
  const Value* value = weights_ != nullptr ? weights_->find(name) : nullptr;
  return value != nullptr ? &value->tensor() : nullptr;
}

std::string Layer::weight_path(std::string_view name) const {
  std::string path = layer_path(index_, name);
  if (draft_->conventions != Conventions::grx || draft_->partial) return path;
  const auto position = std::ranges::find(*weights_, name, &Field::name) - weights_->begin();
  return fmt::format("{} (tensor {})", path, draft_->tensor_count + static_cast<std::size_t>(position));
}

Weight Layer::weight(std::string_view name, const Shape& expected) const {
  const Tensor* tensor = find_weight(name);
  if (tensor == nullptr) {
    if (std::ranges::count(expected, any_extent) > 0) throw SizeUnknown();
    draft_->weight_count +=
        std::min(checked_product(expected).value_or(max_sample_values), max_sample_values);
    return {Tensor(), expected};
  }
  if (!shape_matches(tensor->shape(), expected) || tensor->size() == 0) {
    throw ShapeMismatch(expected_found("shape " + shape_text(expected), shape_text(tensor->shape())),
                        {.field = weight_path(name)});
  }
  if (std::ranges::any_of(tensor->shape(), [](std::size_t extent) { return extent > max_sample_values; })) {
    throw InvalidInput(fmt::format("an extent passes the limit of {}", max_sample_values),
                       {.field = weight_path(name)});
  }
  return {*tensor, tensor->shape()};
}

std::optional<Tensor> Layer::optional_weight(std::string_view name, const Shape& expected) const {
  if (find_weight(name) == nullptr) return std::nullopt;
  return weight(name, expected).values;
}

void Layer::expect_rank(std::size_t least, std::size_t most) const {
  if (shape().size() >= least && shape().size() <= most) return;
  refuse_input(fmt::format("of rank {}{}", least, least == most ? "" : " or more"));
}

void Layer::expect_channels(std::string_view setting) const {
  const std::size_t stated = (*this)[setting].size_if_given();
  if (stated != any_extent && stated != channels()) {
    refuse_input(fmt::format("whose last extent is {}, as its {} says", stated, setting));
  }
}

void Layer::refuse_input(std::string_view expected) const {
  throw ShapeMismatch(
      fmt::format("{} expected samples {}, found {}", type_->name, expected, shape_text(shape())),
      {.field = layer_path(index_)});
}

void Layer::append(Operator op, Shape output_shape) {
  Plan& plan = draft_->plan;
  const Allowance allowed = allowance_for(size_of(plan.input_shape), draft_->weight_count);
  const std::size_t row_size = checked_product(output_shape).value_or(any_extent);
  if (row_size > allowed.step_values / plan.rows_per_sample) {
    throw InvalidInput(
        fmt::format("{} would make samples of shape {}, past this network's limit of {} values", type_->name,
                    shape_text(output_shape), allowed.step_values),
        {.field = layer_path(index_)});
  }
  Step step{std::move(op), plan.rows_per_sample * size_of(shape()), plan.rows_per_sample * row_size};
  draft_->values_computed += step.output_size;
  draft_->work += work_of(step);
  const auto refuse_total = [&](const std::string& limit) {
    throw InvalidInput(fmt::format("the layers up to this {} pass this network's limit of {} for a sample",
                                   type_->name, limit),
                       {.field = layer_path(index_)});
  };
  if (draft_->values_computed > allowed.values) refuse_total(counted(allowed.values, "value"));
  if (draft_->work > allowed.work) refuse_total(fmt::format("{:.0f} operations", allowed.work));
  plan.steps.push_back(std::move(step));
  reshape(std::move(output_shape));
}

void Layer::reshape(Shape shape) { draft_->plan.output_shape = std::move(shape); }

void Layer::activate(const Activation& activation) {
  if (activation.is_identity()) return;
  std::vector<Step>& steps = draft_->plan.steps;
  if (steps.empty() || !steps.back().activation.is_identity()) append(Copy(), shape());
  steps.back().activation = activation;
}

void Layer::append_resampling(std::size_t axis, Resampling resampling) {
  Shape output_shape = shape();
  resampling.length = std::exchange(output_shape[axis], resampling.new_length);
  resampling.inner = size_of({shape().begin() + static_cast<std::ptrdiff_t>(axis) + 1, shape().end()});
  if (resampling.new_length == resampling.length && resampling.mode != Resampling::Mode::reverse) return;
  append(resampling, std::move(output_shape));
}

void Layer::resample(std::size_t axis, Resampling::Mode mode, std::size_t new_length) {
  append_resampling(axis, {.mode = mode, .new_length = new_length});
}

void Layer::pad(std::size_t axis, std::size_t before, std::size_t after, double fill) {
  append_resampling(axis, {.new_length = before + shape()[axis] + after,
                           .offset = static_cast<std::ptrdiff_t>(before),
                           .fill = fill});
}

void Layer::crop(std::size_t axis, std::size_t before, std::size_t new_length) {
  append_resampling(axis, {.new_length = new_length, .offset = -static_cast<std::ptrdiff_t>(before)});
}

void Layer::permute(const Shape& order) {
  Shape output_shape;
  Shape moving;
  for (const std::size_t axis : order) {
    output_shape.push_back(shape()[axis]);
    if (shape()[axis] > 1) moving.push_back(axis);
  }
  if (std::ranges::is_sorted(moving)) return reshape(std::move(output_shape));
  append(Permutation{shape(), order}, std::move(output_shape));
}

void Layer::with_axes_last(const Shape& axes, FunctionRef<void()> body) {
  Shape order(shape().size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](std::size_t axis) { return std::ranges::count(axes, axis) > 0; });
  const auto others = static_cast<std::ptrdiff_t>(order.size());
  order.insert(order.end(), axes.begin(), axes.end());
  permute(order);

  const Shape permuted = shape();
  reshape({size_of({permuted.begin(), permuted.begin() + others}),
           size_of({permuted.begin() + others, permuted.end()})});
  body();
  reshape(permuted);

  Shape inverse(order.size());
  for (std::size_t axis = 0; axis < order.size(); ++axis) inverse[order[axis]] = axis;
  permute(inverse);
}

}  // namespace modelkeep::network
