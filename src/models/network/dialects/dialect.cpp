#include "models/network/dialects/dialect.h"

#include <algorithm>

namespace modelkeep::network {
namespace {

using Dialects = std::vector<const Dialect*>;

/// Null if the layer is malformed or the dialect lacks its type.
const LayerType* type_of(const Dialect& dialect, const Value& layer) {
  const FieldValue name = FieldValue(&layer, {})["type"];
  return name.is(ValueType::text) ? dialect.find_type(name.get()->text()) : nullptr;
}

bool knows_type(const Dialect& dialect, const Value& layer) { return type_of(dialect, layer) != nullptr; }

bool knows_type_and_settings(const Dialect& dialect, const Value& layer) {
  const LayerType* type = type_of(dialect, layer);
  return type != nullptr && std::ranges::all_of(layer.record(), [type](const Field& field) {
           return field.name == "weights" ? !type->weights.empty() : type->accepts(field.name);
         });
}

/// Keeps the candidates that pass `test`. If none does, it keeps them all and returns false.
bool narrow(Dialects& candidates, const Value& layer, bool (*test)(const Dialect&, const Value&)) {
  const auto fails = [&](const Dialect* dialect) { return !test(*dialect, layer); };
  if (std::ranges::all_of(candidates, fails)) return false;
  std::erase_if(candidates, fails);
  return true;
}

/// Narrows the candidates to those that can read a layer, or all the sublayers of a custom one. Returns false
/// if none can.
bool narrow_by_layer(Dialects& candidates, const Value& layer) {
  if (const FieldValue sublayers = FieldValue(&layer, {})["sublayers"]; sublayers.is(ValueType::record)) {
    return std::ranges::all_of(sublayers.get()->record(), [&](const Field& sublayer) {
      return narrow_by_layer(candidates, sublayer.value);
    });
  }
  if (narrow(candidates, layer, knows_type_and_settings)) return true;
  // The layer has a mistake. A dialect that at least knows its type will give the better message.
  narrow(candidates, layer, knows_type);
  return false;
}

/// The dialects that can read the most layers from the start.
Dialects dialects_that_fit(const List& layers) {
  Dialects candidates = all_dialects();
  for (const Value& layer : layers) {
    if (!narrow_by_layer(candidates, layer)) break;
  }
  return candidates;
}

}  // namespace

const LayerType* Dialect::find_type(std::string_view type) const {
  const auto found = std::ranges::find(types, type, &LayerType::name);
  return found == types.end() ? nullptr : &*found;
}

std::string Dialect::type_in_files(const LayerDescription& layer) const {
  return stored_type != nullptr ? stored_type(layer) : layer.record->at("type").text();
}

const Dialects& all_dialects() {
  static const Dialects dialects{&rustyml_dialect(), &grx_dialect()};
  return dialects;
}

const Dialect& dialect_of(Fields& fields, const Dialect& preferred) {
  if (const FieldValue stated = fields["conventions"]; stated.given()) {
    std::vector<std::string_view> names;
    for (const Dialect* dialect : all_dialects()) names.push_back(dialect->name);
    return *all_dialects()[stated.choice(names)];
  }
  for (const Dialect* dialect : all_dialects()) {
    for (const DialectOption& option : dialect->options) {
      if (fields.source().contains(option.name)) return *dialect;
    }
  }
  const Dialects candidates = dialects_that_fit(layers_of(fields.source()));
  return std::ranges::count(candidates, &preferred) > 0 ? preferred : *candidates.front();
}

}  // namespace modelkeep::network
