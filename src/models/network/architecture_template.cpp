#include "core/dtype.h"
#include "core/text.h"
#include "io/json_writer.h"
#include "modelkeep/sequential.h"
#include "models/network/architecture.h"
#include "models/network/dialects/dialect.h"
#include "models/network/network.h"

namespace modelkeep {
namespace network {
namespace {

/// A setting that was given in code as a vector is a tensor, which an architecture file writes as a list.
Value with_tensors_as_lists(const Value& value) {
  if (value.type() == ValueType::tensor && is_real(value.tensor().dtype())) {
    const std::vector<double> numbers = value.tensor().to_doubles();
    return List(numbers.begin(), numbers.end());
  }
  if (value.type() == ValueType::list) {
    List items;
    for (const Value& item : value.list()) items.push_back(with_tensors_as_lists(item));
    return items;
  }
  if (value.type() != ValueType::record) return value;
  Record members;
  for (const auto& [name, member] : value.record()) members.set(name, with_tensors_as_lists(member));
  return members;
}

Value architecture_of(const Description& network) {
  Record architecture{{"conventions", network.dialect->name}};
  for (const std::string_view key : architecture_keys()) {
    if (const Value* value = network.fields->find(key)) architecture.set(std::string(key), *value);
  }
  architecture.set("layers", network.changed_layers([](const LayerDescription& /*layer*/, Record& record) {
    record.erase("weights");
  }));
  return with_tensors_as_lists(architecture);
}

Value template_of(const Model& model) {
  if (is_network(model)) return architecture_of(describe(model.fields()));
  return native_dialect(model, "a network or its weights").blank_architecture(model.fields());
}

}  // namespace
}  // namespace network

std::string architecture_template(const Model& model) {
  // The document and its lists are spread over lines, which leaves each layer on a line of its own.
  constexpr std::size_t spread_levels = 2;
  MemorySink sink;
  write_json(network::template_of(network::flat_record_as_tensors(model)), sink, spread_levels);
  return std::string(text_of(std::move(sink).take()));
}

}  // namespace modelkeep
