#include "models/network/network_predictor.h"

#include <fmt/format.h>

#include "core/lazy.h"
#include "core/text.h"
#include "modelkeep/error.h"
#include "models/classical/blocks.h"
#include "models/network/classifier_head.h"
#include "models/network/engine/engine.h"
#include "models/network/planning.h"

namespace modelkeep::network {
namespace {

class NetworkPredictor final : public Predictor {
 public:
  explicit NetworkPredictor(Fields& fields)
      : network_(describe(fields)),
        input_shape_(network_.input_shape.value()),
        plan_(plan_network(network_, input_shape_).plan),
        head_(fields, plan_.output_shape),
        requires_finite_(fields.flag("requires_finite", false)) {}

  [[nodiscard]] Signature signature() const override {
    Signature signature = head_.signature({plan_.dtype, size_of(plan_.output_shape)});
    signature.input_width = plan_.input_size;
    signature.checks_own_shape = true;
    return signature;
  }

  [[nodiscard]] Tensor run(Method method, const TensorView& rows) const override {
    return head_.answer(method, forward(rows));
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    const bool stays_sparse = are_mostly_zeros(rows) && rows.width() == plan_.input_size &&
                              takes_sparse_.get([this] { return takes_sparse_rows(plan_); });
    if (!stays_sparse) return Predictor::run_any(method, rows, context);
    context.types = CellTypes();
    return head_.answer(method, prepared().engine(rows, rows.rows()));
  }

 private:
  /// What the first call builds: the engine for the declared input shape, and the weights that it packed.
  struct Prepared {
    Prepared(const Plan& plan, bool requires_finite) : engine(make_engine(plan, weights, requires_finite)) {}

    PackedWeights weights;
    Engine engine;
  };

  [[nodiscard]] const Prepared& prepared() const {
    return prepared_.get([this] { return Prepared(plan_, requires_finite_); });
  }

  [[nodiscard]] Tensor forward(const TensorView& rows) const {
    if (rows.rank() == 0) refuse_shape(rows, "");
    const bool one_row = rows.rank() == 1 && plan_.input_size > 1;
    const std::size_t samples = one_row ? 1 : rows.shape().front();
    const Shape sample(rows.shape().begin() + (one_row ? 0 : 1), rows.shape().end());
    if (sample == input_shape_ || (sample.size() <= 1 && size_of(sample) == plan_.input_size))
      return prepared().engine(rows, samples);
    return forward_other_shape(rows, samples, sample);
  }

  /// The layers may also fit samples of another shape, such as longer sequences. Those need a new plan,
  /// but use the same packed weights.
  [[nodiscard]] Tensor forward_other_shape(const TensorView& rows, std::size_t samples,
                                           const Shape& sample) const {
    const bool takes_indices = std::holds_alternative<Lookup>(plan_.steps.front().op);
    const bool same_rank = sample.size() == input_shape_.size() && sample.size() > 1;
    if (head_.classes() || !(takes_indices || same_rank)) refuse_shape(rows, "");
    PlannedNetwork planned;
    try {
      planned = plan_network(network_, sample);
    } catch (const Error& error) {
      refuse_shape(rows, fmt::format(" ({})", error.what()));
    }
    PackedWeights weights = prepared().weights;
    Tensor outputs = make_engine(planned.plan, weights, requires_finite_)(rows, samples);
    if (planned.rows_per_sample == 1) return outputs;
    // A sample's rows stay together only if it has the declared shape. Otherwise each is a row of the result.
    Shape shape = planned.plan.output_shape;
    shape.front() *= samples;
    return outputs.reshaped(shape);
  }

  [[noreturn]] void refuse_shape(const TensorView& rows, const std::string& reason) const {
    std::string expected = counted(plan_.input_size, "value") + " in each row";
    if (input_shape_.size() > 1) expected += ", or samples of shape " + shape_text(input_shape_);
    throw ShapeMismatch(expected_found(expected, "shape " + shape_text(rows.shape())) + reason);
  }

  Description network_;
  Shape input_shape_;
  Plan plan_;
  ClassifierHead head_;
  bool requires_finite_;
  Lazy<Prepared> prepared_;
  Lazy<bool> takes_sparse_;
};

std::unique_ptr<Predictor> open_network(Fields& fields) {
  try {
    return std::make_unique<NetworkPredictor>(fields);
  } catch (const StructureMismatch& error) {
    // Weights that do not fit their own layers are wrong fields, like any others.
    throw InvalidInput(error.problem(), error.place());
  }
}

}  // namespace

std::unique_ptr<Predictor> open_chain(Fields& fields) {
  if (fields["nodes"].given())
    throw UnsupportedFormat("a network with nodes is a model of kind graph", {.field = "nodes"});
  fields.at("input_shape");
  return open_network(fields);
}

std::unique_ptr<Predictor> open_graph(Fields& fields) {
  fields.at("nodes");
  return open_network(fields);
}

}  // namespace modelkeep::network
