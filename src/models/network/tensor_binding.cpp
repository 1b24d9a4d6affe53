#include "models/network/tensor_binding.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/text.h"
#include "modelkeep/error.h"
#include "models/network/stored_fields.h"
#include "models/network/tensor_order.h"

namespace modelkeep::network {
namespace {

[[noreturn]] void refuse_tensors(std::string problem) {
  throw StructureMismatch(std::move(problem), {.field = "tensors"});
}

/// The tensor of each weight, in the order of the layers, as far as the names show it.
struct NameMatch {
  std::vector<const Field*> tensors;
  /// Why the names do not bind the weights; empty if they do.
  std::string problem;
  bool layers_are_named = false;
};

NameMatch match_names(const Description& network, const Record& tensors) {
  NameMatch match;
  std::set<const Field*> used;
  const auto note = [&](const char* pattern, const std::string& name) {
    if (match.problem.empty()) match.problem = fmt::format(fmt::runtime(pattern), in_quotes(name));
  };
  network.for_each_layer([&](const LayerDescription& layer) {
    match.layers_are_named |= layer.is_named;
    for (const std::string& weight : layer.type->weight_names(*layer.record)) {
      const Field* tensor = match.tensors.emplace_back(find_named_tensor(tensors, layer, weight));
      if (tensor == nullptr) {
        note("there is no tensor named {}", layer.address + "." + weight);
      } else if (!used.insert(tensor).second) {
        note("two layers have the name of the tensor {}", tensor->name);
      }
    }
  });
  for (const Field& tensor : tensors) {
    if (!used.contains(&tensor)) note("no layer takes the tensor {}", tensor.name);
  }
  return match;
}

std::vector<const Field*> tensors_in_layer_order(const Description& network, const Record& tensors) {
  const NameMatch match = match_names(network, tensors);
  if (match.problem.empty()) return match.tensors;
  if (match.layers_are_named && has_names(tensors)) refuse_tensors(match.problem);
  // Every weight has a tensor of its name, so those that are left over explain more than a count would.
  if (has_names(tensors) && std::ranges::count(match.tensors, nullptr) == 0) refuse_tensors(match.problem);
  if (const auto warning = warning_if_sorted_by_name(tensors))
    refuse_tensors(*warning + ", or give each layer the `name` that its tensors start with");
  if (match.tensors.size() != tensors.size())
    refuse_tensors(expected_found(counted(match.tensors.size(), "tensor"), std::to_string(tensors.size())));
  std::vector<const Field*> by_position;
  for (const Field& tensor : tensors) by_position.push_back(&tensor);
  return by_position;
}

}  // namespace

const Field* find_named_tensor(const Record& tensors, const LayerDescription& layer,
                               const std::string& weight) {
  const std::string& alias = std::ranges::find(layer.type->weights, weight, &WeightName::name)->alias;
  const Value* value = tensors.find(layer.address + "." + weight);
  if (value == nullptr && !alias.empty()) value = tensors.find(layer.address + "." + alias);
  if (value == nullptr) return nullptr;
  return std::partition_point(tensors.begin(), tensors.end(),
                              [value](const Field& field) { return &field.value < value; });
}

List bind_tensors(const Description& network, const Record& source, Record& origin) {
  const std::vector<const Field*> tensors = tensors_in_layer_order(network, source.at("tensors").record());
  std::vector<std::string> names;
  bool numbered = true;
  List layers = network.changed_layers([&](const LayerDescription& layer, Record& record) {
    Record weights;
    for (std::string& weight : layer.type->weight_names(record)) {
      const Field& tensor = *tensors[names.size()];
      weights.set(std::move(weight), tensor.value);
      numbered = numbered && tensor.name == std::to_string(names.size());
      names.push_back(tensor.name);
    }
    set_unless_empty(record, "weights", std::move(weights));
  });
  if (!numbered) origin.set(tensor_names_field, Tensor(std::move(names)));
  copy_field(source, "metadata", origin, tensor_metadata_field);
  return layers;
}

}  // namespace modelkeep::network
