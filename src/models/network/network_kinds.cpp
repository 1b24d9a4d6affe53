#include <fmt/format.h>

#include "models/kinds.h"
#include "models/network/description.h"
#include "models/network/network_predictor.h"

namespace modelkeep {
namespace network {
namespace {

void check_stored_layer(Fields& layer, std::size_t depth) {
  layer.text("type");
  if (layer.has("weights")) {
    Fields& weights = layer.record("weights");
    for (const Field& weight : weights.source()) weights.tensor(weight.name);
  }
  if (!layer.has("sublayers")) return;
  if (depth == max_sublayer_depth)
    layer.fail("sublayers", fmt::format("layers nest more than {} deep", max_sublayer_depth));
  Fields& sublayers = layer.record("sublayers");
  for (const Field& sublayer : sublayers.source()) {
    Fields inner = sublayers.detached_record(sublayer.name);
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
  return {{"network", network::open_chain},
          {"graph", network::open_graph},
          {"network_weights", network::open_weights}};
}

}  // namespace modelkeep
