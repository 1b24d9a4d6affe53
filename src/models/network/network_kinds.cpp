#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/lazy.h"
#include "core/text.h"
#include "modelkeep/error.h"
#include "models/kinds.h"
#include "models/network/engine/engine.h"
#include "models/network/plan.h"
#include "models/rows.h"

namespace modelkeep {
namespace network {
namespace {

constexpr std::size_t deepest_sublayer = 64;

template <class T>
Tensor with_complement(const Tensor& second) {
  TensorBuffer<T> both({second.size(), 2});
  T* out = both.data();
  for (const T probability : second.values<T>()) {
    *out++ = 1 - probability;
    *out++ = probability;
  }
  return std::move(both).finish();
}

template <class T>
std::vector<std::int64_t> above_half(const Tensor& probabilities) {
  std::vector<std::int64_t> flags(probabilities.size());
  std::ranges::transform(probabilities.values<T>(), flags.begin(),
                         [](T probability) { return probability > T(0.5); });
  return flags;
}

template <class T>
std::vector<std::int64_t> likeliest(const Tensor& probabilities) {
  const std::size_t width = probabilities.shape()[1];
  if (width == 1) return above_half<T>(probabilities);
  std::vector<std::int64_t> indices(probabilities.shape()[0]);
  for (std::size_t row = 0; row < indices.size(); ++row) {
    const auto values = probabilities.values<T>().subspan(row * width, width);
    indices[row] = std::ranges::max_element(values) - values.begin();
  }
  return indices;
}

Tensor take_labels(const Tensor& classes, const std::vector<std::int64_t>& indices) {
  if (classes.dtype() == DType::text) {
    std::vector<std::string> labels;
    for (const std::int64_t index : indices) labels.push_back(classes.values<std::string>().data()[index]);
    return Tensor(std::move(labels));
  }
  const std::size_t size = dtype_bits(classes.dtype()) / 8;
  const auto labels = allocate(classes.dtype(), {indices.size()});
  for (std::size_t row = 0; row < indices.size(); ++row) {
    std::memcpy(labels.get() + row * size, &classes.bytes()[static_cast<std::size_t>(indices[row]) * size],
                size);
  }
  return {classes.dtype(), {indices.size()}, labels.get(), labels};
}

class Network final : public Predictor {
 public:
  explicit Network(Fields& fields) : fields_(fields.source()) {
    for (const std::string_view name : {"conventions", "linear_layout", "layers"}) fields.find(name);
    fields.at("input_shape");
    try {
      plan_ = make_plan(fields_, input_shape_of(fields_).value_or(Shape()));
    } catch (const StructureMismatch& error) {
      throw InvalidInput(error.problem(), error.place());
    }
    requires_finite_ = fields.flag("requires_finite", false);
    multilabel_ = fields.flag("multilabel", false);
    if (fields.has("classes")) classes_ = read_classes(fields);
  }

  [[nodiscard]] Signature signature() const override {
    Signature signature{.methods = {Method::predict},
                        .input_width = size_of(plan_.input_shape),
                        .classes = classes_,
                        .checks_own_shape = true};
    if (classes_ || multilabel_) signature.methods.push_back(Method::predict_proba);
    if (!multilabel_) signature.methods.push_back(Method::score);
    return signature;
  }

  [[nodiscard]] Tensor run(Method method, const TensorView& rows) const override {
    Tensor outputs = forward(rows);
    const bool single = plan_.dtype == DType::f32;
    if (multilabel_ && method == Method::predict) {
      return {single ? above_half<float>(outputs) : above_half<double>(outputs), outputs.shape()};
    }
    if (!classes_) return outputs;
    if (method == Method::predict)
      return take_labels(*classes_, single ? likeliest<float>(outputs) : likeliest<double>(outputs));
    if (outputs.shape()[1] == classes_->size()) return outputs;
    return single ? with_complement<float>(outputs) : with_complement<double>(outputs);
  }

 private:
  Tensor read_classes(Fields& fields) const {
    const Tensor& classes = fields.tensor("classes");
    const bool fits = plan_.output_shape == Shape{classes.size()} ||
                      (classes.size() == 2 && plan_.output_shape == Shape{1});
    if (classes.rank() != 1 || classes.size() < 2 || !fits || multilabel_ || plan_.rows_per_sample != 1) {
      fields.refuse("classes", "a label for each of the outputs " + shape_text(plan_.output_shape));
    }
    if (dtype_bits(classes.dtype()) % 8 != 0) fields.refuse("classes", "numbers or text");
    return classes;
  }

  [[nodiscard]] Tensor forward(const TensorView& rows) const {
    const std::size_t width = size_of(plan_.input_shape);
    if (rows.rank() == 0) refuse_shape(rows, "");
    const bool one_row = rows.rank() == 1 && width > 1;
    const std::size_t samples = one_row ? 1 : rows.shape().front();
    const Shape sample(rows.shape().begin() + (one_row ? 0 : 1), rows.shape().end());
    if (requires_finite_ && rows.size() > 0) {
      require_finite(TensorView(rows.dtype(), {samples, rows.size() / samples}, rows.data()));
    }
    if (sample == plan_.input_shape || (sample.size() <= 1 && size_of(sample) == width)) {
      return engine_.get([this] { return make_engine(plan_); })(rows, samples);
    }
    const Plan plan = plan_for(rows, sample);
    // As in the gem, a GRX Embedding then makes a row of every index.
    Shape shape = plan.output_shape;
    shape.insert(shape.begin(), samples * plan.rows_per_sample);
    return make_engine(plan)(rows, samples).reshaped(shape);
  }

  /// The layers may also fit samples of another shape, such as longer sequences.
  [[nodiscard]] Plan plan_for(const TensorView& rows, const Shape& sample) const {
    const bool looks_up = std::holds_alternative<Lookup>(plan_.steps.front().op);
    if (classes_ || (!looks_up && (sample.size() != plan_.input_shape.size() || sample.size() <= 1)))
      refuse_shape(rows, "");
    try {
      return make_plan(fields_, sample);
    } catch (const Error& error) {
      refuse_shape(rows, fmt::format(" ({})", error.what()));
    }
  }

  [[noreturn]] void refuse_shape(const TensorView& rows, const std::string& reason) const {
    std::string expected = counted(size_of(plan_.input_shape), "value") + " in each row";
    if (plan_.input_shape.size() > 1) expected += ", or samples of shape " + shape_text(plan_.input_shape);
    throw ShapeMismatch(expected_found(expected, "shape " + shape_text(rows.shape())) + reason);
  }

  const Record& fields_;
  Plan plan_;
  Lazy<Engine> engine_;
  std::optional<Tensor> classes_;
  bool multilabel_ = false;
  bool requires_finite_ = false;
};

void check_stored_layer(Fields& layer, std::size_t depth) {
  layer.text("type");
  if (layer.has("weights")) {
    Fields& weights = layer.record("weights");
    for (const Field& weight : weights.source()) weights.tensor(weight.name);
  }
  if (!layer.has("sublayers")) return;
  if (depth == deepest_sublayer)
    layer.fail("sublayers", fmt::format("layers nest more than {} deep", deepest_sublayer));
  Fields& sublayers = layer.record("sublayers");
  for (const Field& sublayer : sublayers.source()) {
    Fields inner = sublayers.passing_record(sublayer.name);
    check_stored_layer(inner, depth + 1);
    inner.finish();
  }
}

std::unique_ptr<Predictor> open_weights(Fields& fields) {
  for (Fields* layer : fields.records("layers")) check_stored_layer(*layer, 0);
  return not_runnable(
      "the file holds weights but no architecture; give one with --arch (the `architecture` option of load) "
      "to run it. `modelkeep inspect --arch-template` prints a start");
}

}  // namespace
}  // namespace network

std::vector<Kind> network_kinds() {
  return {{"network", open_as<network::Network>}, {"network_weights", network::open_weights}};
}

}  // namespace modelkeep
