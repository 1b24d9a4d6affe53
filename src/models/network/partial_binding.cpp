#include "models/network/partial_binding.h"

#include <algorithm>
#include <set>

#include "modelkeep/error.h"
#include "models/network/binding.h"
#include "models/network/dialects/dialect.h"
#include "models/network/network.h"
#include "models/network/planning.h"
#include "models/network/stored_fields.h"
#include "models/network/tensor_binding.h"
#include "models/network/tensor_order.h"
#include "models/network/weight_checks.h"

namespace modelkeep::network {
namespace {

/// The file's side of a partial load: which tensor it offers for each weight, and which were not taken.
class Offers {
 public:
  Offers(const Description& network, const LayerUses& uses, const Model& weights)
      : network_(network), uses_(uses), layer_of_(network.layer_count) {
    if (weights.kind() == "tensors") {
      tensors_ = &weights.fields().at("tensors").record();
      if (has_names(*tensors_)) return;
      throw StructureMismatch("these tensors have no names, so nothing shows which layers they belong to",
                              {.field = "tensors"});
    }
    stored_ = stored_layers(weights);
    for (std::size_t i = 0; i < std::min(stored_.size(), network.layers.size()); ++i)
      pair_up(network.layers[i], stored_[i].record(), layer_notes(weights.fields(), i));
  }

  /// The file's layer that stands for `layer`. Null if there is none.
  [[nodiscard]] const Record* counterpart(const LayerDescription& layer) const {
    return layer_of_[layer.number];
  }

  /// Null if the file has nothing for this weight.
  [[nodiscard]] const Value* find(const LayerDescription& layer, const std::string& weight) const {
    if (tensors_ == nullptr) {
      return counterpart(layer) != nullptr ? member(counterpart(layer)->find("weights"), weight) : nullptr;
    }
    const Field* tensor = find_named_tensor(*tensors_, layer, weight);
    return tensor != nullptr ? &tensor->value : nullptr;
  }

  void take(const Value* tensor) { taken_.insert(tensor); }

  [[nodiscard]] std::vector<std::string> unused() const {
    std::vector<std::string> addresses;
    if (tensors_ != nullptr) list_unused(*tensors_, "", addresses);
    for (std::size_t i = 0; i < stored_.size(); ++i)
      list_unused_in_layer(stored_[i].record(), std::to_string(i) + ".", addresses);
    return addresses;
  }

 private:
  void pair_up(const LayerDescription& layer, const Record& stored, const Value* notes) {
    const Dialect& dialect = *network_.dialect;
    if (stored.at("type").text() != dialect.type_in_files(layer)) return;
    const std::vector<LayerUse>& uses = uses_[layer.number];
    if (!uses.empty() && dialect.was_built_for != nullptr &&
        !dialect.was_built_for(layer, notes, uses[0].inputs))
      return;
    layer_of_[layer.number] = &stored;
    for (const LayerDescription& sublayer : layer.sublayers) {
      if (const Value* inner = member(stored.find("sublayers"), sublayer.key))
        pair_up(sublayer, inner->record(), sublayer_notes(notes, sublayer.key));
    }
  }

  void list_unused(const Record& tensors, const std::string& prefix,
                   std::vector<std::string>& addresses) const {
    for (const Field& tensor : tensors) {
      if (!taken_.contains(&tensor.value)) addresses.push_back(prefix + tensor.name);
    }
  }

  void list_unused_in_layer(const Record& layer, const std::string& prefix,
                            std::vector<std::string>& addresses) const {
    if (const Value* weights = layer.find("weights"); weights != nullptr && !weights->is_null())
      list_unused(weights->record(), prefix, addresses);
    const Value* sublayers = layer.find("sublayers");
    if (sublayers == nullptr || sublayers->is_null()) return;
    // No architecture can have a longer name, and cutting it keeps the report in proportion to the file.
    for (const auto& [name, sublayer] : sublayers->record())
      list_unused_in_layer(sublayer.record(), prefix + name.substr(0, max_layer_name_bytes) + ".", addresses);
  }

  const Description& network_;
  const LayerUses& uses_;
  /// The file is either a flat set of tensors or a list of layers.
  const Record* tensors_ = nullptr;
  List stored_;
  std::vector<const Record*> layer_of_;
  std::set<const Value*> taken_;
};

/// The dtype of the weights that a network already has. Empty if it has none.
std::optional<DType> dtype_so_far(const Description& network) {
  bool has_weights = false;
  network.for_each_layer([&](const LayerDescription& layer) { has_weights |= !layer.weights().empty(); });
  return has_weights ? std::optional(check_weights(network)) : std::nullopt;
}

bool fits(const Value* offer, const Shape& shape, std::optional<DType> dtype) {
  if (offer == nullptr || offer->tensor().shape() != shape) return false;
  const DType found = offer->tensor().dtype();
  return dtype ? found == *dtype : found == DType::f32 || found == DType::f64;
}

void refuse_older_layers(const Model& weights) {
  if (!native_dialect(weights, "the weights of a network").needs_upgrade(weights)) return;
  throw UnsupportedFormat(
      "a partial load cannot take the layers of an old release; load the file with its own architecture, and "
      "load part of that network");
}

}  // namespace

Record with_matching_weights(const Record& fields, const Model& model, LoadReport& report) {
  const Model weights = flat_record_as_tensors(model);
  refuse_older_layers(weights);
  const Description network = describe(fields);
  const LayerUses uses = check_unfinished(network);
  Offers offers(network, uses, weights);
  std::optional<DType> dtype = dtype_so_far(network);

  List layers = network.changed_layers([&](const LayerDescription& layer, Record& record) {
    const std::vector<LayerUse>& used = uses[layer.number];
    Record held = layer.weights();
    for (const std::string& name : layer.type->weight_names(record)) {
      if (used.empty() && layer.is_applied) {
        throw InvalidInput(
            "a partial load must know the shape of each weight; state the input's shape, and the sizes of "
            "this layer and those before it",
            {.field = layer.path});
      }
      const Value* offer = offers.find(layer, name);
      const bool applies = !used.empty() && fits(offer, used.front().weights.at(name), dtype);
      (applies ? report.applied : report.missing).push_back(layer.address + "." + name);
      if (!applies) continue;
      held.set(name, *offer);
      offers.take(offer);
      dtype = offer->tensor().dtype();
      if (const Record* stored = offers.counterpart(layer)) {
        for (const std::string& statistic : network.dialect->statistics)
          copy_field(*stored, statistic, record, statistic);
      }
    }
    set_unless_empty(record, "weights", std::move(held));
  });
  report.unused = offers.unused();

  Record changed = fields;
  changed.set("layers", std::move(layers));
  // The weights no longer come from one file, so no file's layout describes them.
  if (!report.applied.empty()) changed.erase("origin");
  if (weights.kind() == "tensors") network.dialect->check_binding(describe(changed), weights);
  return changed;
}

}  // namespace modelkeep::network
