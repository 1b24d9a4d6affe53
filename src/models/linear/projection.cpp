#include "models/linear/projection.h"

#include <optional>

#include "models/block.h"
#include "models/classical/blocks.h"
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
    context.types = CellTypes();
    return map_rows(rows, map.plan(), map.outputs(), [&map](const RowBlock& block, double* out) {
      map.apply(block, out);
      block.require_finite(out, map.outputs());
    });
  }

 private:
  Projection(Fields& fields, StoredMatrix weights)
      : map_(weights, LinearMap::WeightOrder::row_per_output,
             optional_finite(fields, "offsets", {weights.rows}),
             optional_finite(fields, "mean", {weights.columns})) {
    if (!fields.has("inverse_weights")) {
      // The weights for a vocabulary are large, so they are not stored a second time for this.
      if (fields.flag("inverts_by_transpose", false))
        inverse_.emplace(weights, LinearMap::WeightOrder::row_per_input);
      return;
    }
    inverse_.emplace(finite_matrix(fields, "inverse_weights", weights.columns, weights.rows),
                     LinearMap::WeightOrder::row_per_output,
                     optional_finite(fields, "inverse_offsets", {weights.columns}));
  }

  LinearMap map_;
  std::optional<LinearMap> inverse_;
};

}  // namespace

std::unique_ptr<Predictor> open_linear_map(Fields& fields) { return open_as<Projection>(fields); }

}  // namespace modelkeep
