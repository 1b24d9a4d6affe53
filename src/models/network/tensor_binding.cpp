#include "models/network/tensor_binding.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <string_view>
#include <utility>

#include "core/text.h"
#include "core/work_scope.h"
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

/// All but the last part of a name: "rnn" for "rnn.kernel".
std::string_view owner_of(std::string_view name) {
  const std::size_t dot = name.rfind('.');
  return name.substr(0, dot == std::string_view::npos ? 0 : dot);
}

/// The weight of this layer's type whose name or alias ends the tensor's name. Null if none does.
const WeightName* weight_named_by(const Field& tensor, const LayerDescription& layer) {
  const std::string dotted = "." + tensor.name;
  const auto found = std::ranges::find_if(layer.type->weights, [&](const WeightName& weight) {
    return dotted.ends_with("." + weight.name) ||
           (!weight.alias.empty() && dotted.ends_with("." + weight.alias));
  });
  return found == layer.type->weights.end() ? nullptr : &*found;
}

/// `given` are the tensors that fall to a layer by position. One that is named after another of the layer's
/// weights moves there, provided that they are all named as parts of one thing and no two want one place.
void follow_weight_names(const LayerDescription& layer, const std::vector<std::string>& weights,
                         std::span<const Field*> given) {
  std::vector<std::size_t> places;
  std::string conflict;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const WeightName* named = weight_named_by(*given[i], layer);
    const std::string& wanted = named == nullptr ? weights[i] : named->name;
    places.push_back(static_cast<std::size_t>(std::ranges::find(weights, wanted) - weights.begin()));
    if (wanted == weights[i] || !conflict.empty()) continue;
    conflict = fmt::format("by its position the tensor {} is the `{}` of {}, but by its name it is a `{}`",
                           in_quotes(given[i]->name), weights[i], layer.path, wanted);
  }
  if (conflict.empty()) return;
  std::vector<const Field*> placed(given.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    if (places[i] == given.size() || placed[places[i]] != nullptr ||
        owner_of(given[i]->name) != owner_of(given[0]->name)) {
      refuse_tensors(fmt::format("{}; name each tensor after its layer and weight, as in {}", conflict,
                                 in_quotes(layer.address + "." + weights[0])));
    }
    placed[places[i]] = given[i];
  }
  std::ranges::copy(placed, given.begin());
}

/// Whether two names first differ in a part that numbers a layer, and the larger number comes first, as in
/// "layers.1.kernel" and "layers.0.bias".
bool later_layer_first(std::string_view first, std::string_view second) {
  const auto common = static_cast<std::size_t>(std::ranges::mismatch(first, second).in1 - first.begin());
  const std::size_t start = first.substr(0, common).rfind('.') + 1;
  const auto number_in = [start](std::string_view name) {
    const std::size_t end = name.find_first_not_of("0123456789", start);
    if (end == start || end == std::string_view::npos || name[end] != '.') return std::string_view();
    const std::size_t digit = std::min(name.find_first_not_of('0', start), end - 1);
    return name.substr(digit, end - digit);
  };
  const std::string_view one = number_in(first);
  const std::string_view next = number_in(second);
  return !next.empty() && std::pair(one.size(), one) > std::pair(next.size(), next);
}

/// Names in alphabetical order may have been sorted. That goes unnoticed if two layers have matrices of one
/// shape, unless numbers in their names put them in order.
void warn_if_layers_may_be_swapped(const Record& tensors) {
  if (!std::ranges::is_sorted(tensors, {}, &Field::name)) return;
  const auto without_digits = [](std::string name) {
    std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
    return name;
  };
  std::map<std::pair<std::string, Shape>, const Field*> first_alike;
  for (const Field& tensor : tensors) {
    const std::string_view owner = owner_of(tensor.name);
    if (owner.empty() || tensor.value.tensor().rank() < 2) continue;
    const std::pair likeness(tensor.name.substr(owner.size()), tensor.value.tensor().shape());
    const Field* earlier = first_alike.try_emplace(likeness, &tensor).first->second;
    if (without_digits(earlier->name) == without_digits(tensor.name)) continue;
    return warn(
        fmt::format("{} is taken before {}, which has the same shape, but the tensors may only be sorted by "
                    "name; give each "
                    "layer the `name` that its tensors start with",
                    in_quotes(earlier->name), in_quotes(tensor.name)));
  }
}

std::vector<const Field*> tensors_by_position(const Description& network, const Record& tensors) {
  const Field* early = std::ranges::adjacent_find(tensors, later_layer_first, &Field::name);
  if (early != tensors.end()) {
    refuse_tensors(fmt::format(
        "{} comes before {}, but the tensors are taken by position; put them in the order of the layers, or "
        "give each layer the `name` that its tensors start with",
        in_quotes(early->name), in_quotes(early[1].name)));
  }
  std::vector<const Field*> ordered;
  for (const Field& tensor : tensors) ordered.push_back(&tensor);
  std::size_t first = 0;
  network.for_each_layer([&](const LayerDescription& layer) {
    const std::vector<std::string> weights = layer.type->weight_names(*layer.record);
    follow_weight_names(layer, weights, std::span(ordered).subspan(first, weights.size()));
    first += weights.size();
  });
  warn_if_layers_may_be_swapped(tensors);
  return ordered;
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
  return tensors_by_position(network, tensors);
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
