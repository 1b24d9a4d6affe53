#include "models/linear/projection.h"

#include <optional>

#include "models/block.h"
#include "models/classical/blocks.h"
#include "models/classical/float_projection.h"
#include "models/classical/linear_map.h"

namespace modelkeep {
namespace {

class Projection final : public BlockPredictor {
 public:
  explicit Projection(Fields& fields) : Projection(fields, finite_matrix(fields, "weights")) {}

  [[nodiscard]] Signature signature() const override {
    Signature signature{
        .methods = {Method::transform}, .input_width = map_.inputs(), .transformed_width = map_.outputs()};
    if (inverse_) signature.methods.push_back(Method::inverse_transform);
    return signature;
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    const LinearMap& map = method == Method::inverse_transform && inverse_ ? *inverse_ : map_;
    const bool in_floats = method == Method::transform && floats_ && floats_->suits(context);
    context.types = CellTypes();
    const auto in_doubles = [&map](const RowBlock& block, double* out) {
      map.apply(block, out);
      block.require_finite(out, map.outputs());
    };
    if (!in_floats) return map_rows(rows, map.plan(/*checks_late=*/true), map.outputs(), in_doubles);
    return map_rows(rows, floats_->plan(), map.outputs(),
                    [&](const RowBlock& block, double* out) { floats_->apply(block, out, in_doubles); });
  }

 private:
  Projection(Fields& fields, StoredMatrix weights)
      : map_(weights, LinearMap::WeightOrder::row_per_output,
             optional_finite(fields, "offsets", {weights.rows}),
             optional_finite(fields, "mean", {weights.columns})) {
    if (!fields.has("inverse_weights")) {
      // The weights for a vocabulary are large, so they are not stored a second time for this.
      if (!fields.flag("inverts_by_transpose", false)) return;
      inverse_.emplace(weights, LinearMap::WeightOrder::row_per_input);
      // Only directions at right angles to each other are undone by their transpose.
      if (!fields.has("offsets") && !fields.has("mean")) floats_.emplace(weights);
      return;
    }
    inverse_.emplace(finite_matrix(fields, "inverse_weights", weights.columns, weights.rows),
                     LinearMap::WeightOrder::row_per_output,
                     optional_finite(fields, "inverse_offsets", {weights.columns}));
  }

  LinearMap map_;
  std::optional<LinearMap> inverse_;
  std::optional<FloatProjection> floats_;
};

}  // namespace

std::unique_ptr<Predictor> open_linear_map(Fields& fields) { return open_as<Projection>(fields); }

}  // namespace modelkeep
