#include "models/network/architecture.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/text.h"
#include "core/work_scope.h"
#include "io/json.h"
#include "io/source.h"
#include "modelkeep/error.h"
#include "models/network/binding.h"
#include "models/network/dialects/dialect.h"
#include "models/network/network.h"

namespace modelkeep {
namespace {

constexpr std::size_t max_architecture_bytes = std::size_t{64} << 20U;

bool is_json_text(const std::string& architecture) {
  const std::size_t first = architecture.find_first_not_of(" \t\r\n");
  return first != std::string::npos && architecture[first] == '{';
}

/// Runs `body`, and blames the architecture for every error but a mismatch with the weights.
template <class Body>
auto naming_architecture(const std::string& architecture, const Body& body) {
  try {
    return body();
  } catch (const StructureMismatch&) {
    throw;
  } catch (Error& error) {
    ErrorPlace place = error.place();
    if (place.file.empty()) place.file = is_json_text(architecture) ? "architecture" : architecture;
    error.relocate(std::move(place));
    throw;
  }
}

Value parse_architecture(const std::string& architecture) {
  if (is_json_text(architecture)) return parse_json(architecture);
  const Source source = Source::open(architecture);
  if (source.size() > max_architecture_bytes) {
    throw InvalidInput(
        expected_found(fmt::format("an architecture of at most {} bytes", max_architecture_bytes),
                       std::to_string(source.size())));
  }
  return parse_json(text_of(source.bytes()));
}

void refuse_weights(const FieldValue& layer) {
  if (const FieldValue weights = layer["weights"]; weights.given())
    throw UnsupportedFormat("an architecture holds settings, not weights", {.field = weights.path()});
  const FieldValue sublayers = layer["sublayers"];
  if (!sublayers.is(ValueType::record)) return;
  for (const Field& sublayer : sublayers.get()->record()) {
    // `describe` refuses a longer name, which would be copied into the path of each layer within it.
    if (sublayer.name.size() <= network::max_layer_name_bytes) refuse_weights(sublayers[sublayer.name]);
  }
}

/// A misspelt key would otherwise change the answers with no sign of it.
void warn_of_unknown_keys(const Record& document) {
  std::vector<std::string_view> known = network::architecture_keys();
  // A template has these for the user to read.
  known.insert(known.end(), {"note", "layer_inputs", "layer_outputs", "tensors"});
  std::vector<std::string> unknown;
  for (const Field& field : document) {
    if (std::ranges::count(known, field.name) == 0) unknown.push_back(in_quotes(field.name));
  }
  if (unknown.empty()) return;
  warn(fmt::format("ignoring the architecture's unknown {} {}", unknown.size() == 1 ? "key" : "keys",
                   listing(unknown, "and")));
}

}  // namespace

std::vector<std::string_view> network::architecture_keys() {
  std::vector<std::string_view> keys{"conventions", "input_shape"};
  for (const Dialect* dialect : all_dialects()) {
    for (const DialectOption& option : dialect->options) keys.push_back(option.name);
  }
  keys.insert(keys.end(), {"layers", "nodes", "outputs"});
  return keys;
}

Record read_architecture(const std::string& architecture) {
  return naming_architecture(architecture, [&] {
    const Value document = parse_architecture(architecture);
    if (document.type() != ValueType::record)
      throw InvalidInput(expected_found("an object with layers", value_text(document)));
    warn_of_unknown_keys(document.record());
    Record meaningful;
    for (const std::string_view key : network::architecture_keys()) {
      const FieldValue value = FieldValue(&document, {})[key];
      if (value.is(ValueType::null)) value.fail("fill in this blank");
      if (value.given()) meaningful.set(std::string(key), *value.get());
    }
    const List& layers = network::layers_of(meaningful);
    for (std::size_t index = 0; index < layers.size(); ++index)
      refuse_weights({&layers[index], fmt::format("layers[{}]", index)});
    return meaningful;
  });
}

Model attach_architecture(const Model& weights, const std::string& architecture) {
  return naming_architecture(architecture, [&] {
    Record fields = network::with_weights(read_architecture(architecture), weights);
    // A network keeps the fields that no architecture can state. Its probes are dropped, because they hold
    // the answers of the old layers.
    for (const char* name : {"classes", "multilabel", "requires_finite", "inputs", "targets", "training"}) {
      const Value* value = network::is_network(weights) ? weights.fields().find(name) : nullptr;
      if (value != nullptr) fields.set(name, *value);
    }
    return network::network_model(std::move(fields));
  });
}

}  // namespace modelkeep
