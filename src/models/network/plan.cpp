#include "models/network/plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/text.h"
#include "modelkeep/error.h"
#include "models/network/layers/layer.h"

namespace modelkeep::network {
namespace {

Setting top_level(const Record& network, const char* name) { return {network.find(name), name}; }

/// Two for each leading layer that `conventions` know, and one more if they know the next one's name.
std::size_t familiarity(Conventions conventions, const List& layers) {
  std::size_t score = 0;
  for (const Value& layer : layers) {
    const Value* name = layer.type() == ValueType::record ? layer.record().find("type") : nullptr;
    const bool named = name != nullptr && name->type() == ValueType::text;
    const LayerType* type = named ? find_layer_type(conventions, name->text()) : nullptr;
    if (type == nullptr) break;
    const auto known = [type](const Field& field) {
      return field.name == "weights" ? !type->weights.empty() : type->accepts(field.name);
    };
    if (!std::ranges::all_of(layer.record(), known)) return score + 1;
    score += 2;
  }
  return score;
}

/// One extent: that of a setting, or else of a weight's axis.
std::optional<Shape> stated_width(const Setting& setting, const std::optional<Shape>& weight,
                                  std::size_t axis) {
  if (setting.given()) return Shape{setting.size()};
  if (weight && axis < weight->size()) return Shape{(*weight)[axis]};
  return std::nullopt;
}

std::optional<Shape> implied_input(const Record& layer, const std::string& type, Conventions conventions,
                                   std::size_t index) {
  const auto setting = [&](std::string_view name) {
    return Setting(layer.find(name), layer_path(index, name));
  };
  if (const Setting declared = setting("input_shape"); declared.given() && !declared.items().empty()) {
    return declared.sample_shape();
  }
  if (type == "Dense") return stated_width(setting("input_dim"), weight_shape(layer, "kernel"), 0);
  if (conventions != Conventions::grx) return std::nullopt;
  if (type == "Linear") return stated_width(setting("in_features"), weight_shape(layer, "weight"), 1);
  if (type == "BatchNorm1d") return stated_width(setting("num_features"), weight_shape(layer, "gamma"), 0);
  if (type == "Embedding") return Shape();
  const Setting normalized = setting("normalized_shape");
  if (!normalized.given()) return weight_shape(layer, "gamma");
  return normalized.is_list() ? normalized.sizes() : Shape{normalized.size()};
}

Draft start_draft(const Record& network, const Shape& input_shape) {
  const std::size_t size = checked_product(input_shape).value_or(any_extent);
  if (size == 0 || size > max_sample_values || input_shape.size() > max_sample_axes) {
    throw InvalidInput(expected_found(fmt::format("samples of 1 to {} values on at most {} axes",
                                                  max_sample_values, max_sample_axes),
                                      shape_text(input_shape)),
                       {.field = "input_shape"});
  }
  Draft draft;
  draft.plan.input_shape = draft.plan.output_shape = input_shape;
  draft.conventions = conventions_of(network);
  if (const Setting layout = top_level(network, "linear_layout"); layout.given()) {
    if (draft.conventions != Conventions::grx) layout.refuse("no layout, since only GRX's Linear has one");
    draft.documented_linear_layout = layout.choice({"gem", "documented"}) == 1;
  }
  return draft;
}

void lower_layers(Draft& draft, const List& layers) {
  for (std::size_t index = 0; index < layers.size(); ++index) {
    draft.plan.layer_inputs.push_back(draft.plan.output_shape);
    Layer(draft, layers[index], index).lower();
  }
}

}  // namespace

const List& layers_of(const Record& network) {
  const Value* layers = network.find("layers");
  if (layers == nullptr || layers->type() != ValueType::list || layers->list().size() > max_layers) {
    top_level(network, "layers").refuse(fmt::format("a list of at most {} layers", max_layers));
  }
  return layers->list();
}

Conventions conventions_of(const Record& network, Conventions preferred) {
  if (const Setting stated = top_level(network, "conventions"); stated.given()) {
    return stated.choice({"rustyml", "grx"}) == 0 ? Conventions::rustyml : Conventions::grx;
  }
  if (network.contains("linear_layout")) return Conventions::grx;
  const std::size_t rustyml = familiarity(Conventions::rustyml, layers_of(network));
  const std::size_t grx = familiarity(Conventions::grx, layers_of(network));
  if (rustyml == grx) return preferred;
  return grx > rustyml ? Conventions::grx : Conventions::rustyml;
}

std::optional<Shape> input_shape_of(const Record& network) {
  if (const Setting stated = top_level(network, "input_shape"); stated.given()) return stated.sizes();
  const Conventions conventions = conventions_of(network);
  const List& layers = layers_of(network);
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const LayerType& type = checked_layer_type(conventions, layers[index], index);
    if (auto shape = implied_input(layers[index].record(), type.name, conventions, index)) return shape;
    if (!type.keeps_shape()) break;
  }
  return std::nullopt;
}

Plan make_plan(const Record& network, const Shape& input_shape) {
  Draft draft = start_draft(network, input_shape);
  if (layers_of(network).empty()) top_level(network, "layers").refuse("at least one layer");
  lower_layers(draft, layers_of(network));
  if (draft.weight_count == 0 && draft.conventions == Conventions::grx) draft.plan.dtype = DType::f64;
  if (draft.plan.steps.empty())
    draft.plan.steps.push_back({Copy(), size_of(input_shape), size_of(input_shape)});
  return std::move(draft.plan);
}

void check_unfinished(const Record& network) {
  const List& layers = layers_of(network);
  const Conventions conventions = conventions_of(network);
  for (std::size_t index = 0; index < layers.size(); ++index) {
    static_cast<void>(checked_layer_type(conventions, layers[index], index));
  }
  const std::optional<Shape> input_shape = input_shape_of(network);
  if (!input_shape) return;
  Draft draft = start_draft(network, *input_shape);
  draft.partial = true;
  try {
    lower_layers(draft, layers);
  } catch (const SizeUnknown&) {  // NOLINT(bugprone-empty-catch): the rest is checked once the weights show
                                  // that size
  }
}

std::optional<Shape> weight_shape(const Record& layer, std::string_view name) {
  const Value* weights = layer.find("weights");
  const Value* weight =
      weights != nullptr && weights->type() == ValueType::record ? weights->record().find(name) : nullptr;
  if (weight == nullptr || weight->type() != ValueType::tensor || weight->tensor().size() == 0)
    return std::nullopt;
  return weight->tensor().shape();
}

List size_list(const Shape& shape) {
  List sizes;
  for (const std::size_t extent : shape) sizes.emplace_back(static_cast<std::int64_t>(extent));
  return sizes;
}

}  // namespace modelkeep::network
