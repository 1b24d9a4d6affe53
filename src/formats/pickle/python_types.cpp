#include "formats/pickle/python_types.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/saved_state.h"
#include "core/sizes.h"
#include "core/text.h"

namespace modelkeep::pickle {
namespace {

/// The classes that a defaultdict may make its missing values with.
constexpr auto default_factories = std::to_array<std::string_view>(
    {"builtins.list", "builtins.dict", "builtins.set", "builtins.tuple", "builtins.int", "builtins.float",
     "builtins.str", "builtins.bool", "collections.OrderedDict", "collections.Counter", "collections.deque"});

/// An OrderedDict, Counter or defaultdict.
struct Mapping {
  std::string tag;
  Nodes entries;
  /// The `_metadata` attribute of a PyTorch state_dict, or null.
  const Node* metadata = nullptr;
};

bool has_text_keys(const Nodes& entries) {
  for (std::size_t key = 0; key < entries.size(); key += 2) {
    if (!entries[key]->is_text()) return false;
  }
  return true;
}

std::optional<Mapping> ordered_dict(Translator& translator, const Call& call) {
  Mapping mapping{std::string(saved_state::ordered_tag), {}};
  // Python 2 passes the entries as a list of pairs.
  if (call.arguments->is_tuple_of(1) && call.arguments->at(0).is_sequence()) {
    for (const Node* pair : call.arguments->at(0).items) {
      translator.spend(1);
      if (!pair->is_sequence() || pair->items.size() != 2) return std::nullopt;
      mapping.entries.insert(mapping.entries.end(), pair->items.begin(), pair->items.end());
    }
  } else if (!call.arguments->items.empty()) {
    return std::nullopt;
  }
  mapping.entries.insert(mapping.entries.end(), call.entries.begin(), call.entries.end());
  if (call.state == nullptr) return mapping;
  mapping.metadata = setting_in(*call.state, "_metadata");
  if (mapping.metadata == nullptr || call.state->items.size() != 2 || !has_text_keys(mapping.entries))
    return std::nullopt;
  return mapping;
}

std::optional<Mapping> counter(const Call& call) {
  if (!call.arguments->is_tuple_of(1) || call.arguments->at(0).type != Type::dict) return std::nullopt;
  return Mapping{"python.counter", call.arguments->at(0).items};
}

std::optional<Mapping> default_dict(const Call& call) {
  std::string_view factory = "None";
  if (!call.arguments->items.empty()) {
    const Node& given = call.arguments->at(0);
    const bool known = given.type == Type::global && std::ranges::count(default_factories, given.text) > 0;
    if (!known || !call.arguments->is_tuple_of(1)) return std::nullopt;
    factory = given.text.substr(given.text.find('.') + 1);
  }
  return Mapping{"python.defaultdict:" + std::string(factory), call.entries};
}

std::optional<Value> mapping_value(Translator& translator, std::optional<Mapping> mapping) {
  if (!mapping) return std::nullopt;
  Value content = translator.dict(mapping->entries);
  if (content.type() == ValueType::tagged && content.tagged().tag() == inert_dict_tag) return content;
  if (mapping->tag == saved_state::ordered_tag && mapping->metadata == nullptr) {
    if (content.type() == ValueType::record) {
      if (std::optional<List> pairs = translator.single_pairs(mapping->entries, content.record()))
        return Tagged("ordered_dict", std::move(*pairs));
    } else if (content.tagged().tag() == "dict") {
      return Tagged("ordered_dict", content.tagged().value());
    }
  }
  if (mapping->metadata == nullptr) return Tagged(std::move(mapping->tag), std::move(content));
  Record record = content.record();
  const Value metadata = translator.member("_metadata", *mapping->metadata);
  saved_state::set_attributes(record, {.metadata = &metadata});
  return Tagged(std::move(mapping->tag), std::move(record));
}

std::optional<Mapping> mapping_at(Translator& translator, const Node& node) {
  if (node.type == Type::dict) return Mapping{"", node.items};
  if (!node.call || node.call->keywords != nullptr || !node.call->items.empty()) return std::nullopt;
  if (node.called() == "collections.OrderedDict") return ordered_dict(translator, *node.call);
  if (node.arguments_of("collections.Counter") != nullptr) return counter(*node.call);
  if (node.called() == "collections.defaultdict" && node.call->state == nullptr)
    return default_dict(*node.call);
  return std::nullopt;
}

std::optional<Value> set_value(Translator& translator, const Call& call, const char* tag) {
  if (call.arguments->items.empty()) return Tagged(tag, List());
  if (!call.arguments->is_tuple_of(1) || !call.arguments->at(0).is_sequence()) return std::nullopt;
  return translator.set(tag, call.arguments->at(0).items);
}

std::optional<Value> deque_value(Translator& translator, const Call& call) {
  const Nodes& arguments = call.arguments->items;
  if (arguments.size() > 2 || (!arguments.empty() && !arguments[0]->is_sequence())) return std::nullopt;
  const bool bounded = arguments.size() == 2 && arguments[1]->type != Type::none;
  if (bounded && arguments[1]->type != Type::integer) return std::nullopt;
  Nodes members = arguments.empty() ? Nodes() : arguments[0]->items;
  members.insert(members.end(), call.items.begin(), call.items.end());
  List parts;
  parts.push_back(translator.member("0", {.type = Type::list, .items = std::move(members)}));
  parts.push_back(bounded ? Value(arguments[1]->integer) : Value());
  return Tagged("deque", std::move(parts));
}

/// A value that is stored as the list of its arguments, which must be `count` of one type.
std::optional<Value> numbers_value(Translator& translator, const Call& call, const char* tag,
                                   std::size_t count, Type type) {
  const Nodes& arguments = call.arguments->items;
  if (arguments.size() != count ||
      !std::ranges::all_of(arguments, [&](const Node* node) { return node->type == type; }))
    return std::nullopt;
  return Tagged(tag, translator.list(arguments));
}

std::optional<Value> paid_bytes(Translator& translator, std::optional<std::string_view> bytes) {
  if (!bytes) return std::nullopt;
  translator.spend(bytes->size());
  return bytes_value(*bytes);
}

std::optional<Value> bytearray_value(Translator& translator, const Call& call) {
  const Node& arguments = *call.arguments;
  std::optional<std::string_view> bytes = translator.latin1_bytes(arguments);
  if (arguments.items.empty()) bytes.emplace();
  if (arguments.is_tuple_of(1)) bytes = translator.bytes(arguments.at(0));
  std::optional<Value> content = paid_bytes(translator, bytes);
  return content ? std::optional<Value>(Tagged("bytearray", std::move(*content))) : std::nullopt;
}

std::optional<Value> namespace_value(Translator& translator, const Call& call, const char* tag) {
  if (!call.arguments->items.empty()) return std::nullopt;
  if (call.state == nullptr) return Tagged(tag, Record());
  if (call.state->type != Type::dict || !has_text_keys(call.state->items)) return std::nullopt;
  return Tagged(tag, translator.value(*call.state));
}

std::optional<Value> path_value(Translator& translator, const Call& call) {
  if (!std::ranges::all_of(call.arguments->items, [](const Node* part) { return part->is_text(); }))
    return std::nullopt;
  std::string path;
  for (const Node* part : call.arguments->items) {
    if (!path.empty() && !path.ends_with('/')) path += '/';
    path += translator.value(*part).text();
  }
  return Tagged("path", path.empty() ? "." : path);
}

std::optional<Value> random_value(Translator& translator, const Call& call) {
  if (!call.arguments->items.empty() || call.state == nullptr || !call.state->is_tuple_of(3))
    return std::nullopt;
  return Tagged("python.random", translator.value(*call.state));
}

}  // namespace

void know_python_types(Translator& translator) {
  const auto know = [&](std::string name, auto construct, Extras extras, auto... settings) {
    translator.know_call(
        std::move(name),
        [=, &translator](const Call& call) { return construct(translator, call, settings...); }, extras);
  };
  know("builtins.set", set_value, {}, "set");
  know("builtins.frozenset", set_value, {}, "frozenset");
  know("builtins.range", numbers_value, {}, "range", 3U, Type::integer);
  know("builtins.complex", numbers_value, {}, "complex", 2U, Type::number);
  know("builtins.bytearray", bytearray_value, {});
  know("collections.deque", deque_value, {.items = true});
  know("argparse.Namespace", namespace_value, {.state = true}, "python.namespace");
  know("types.SimpleNamespace", namespace_value, {.state = true}, "python.simple_namespace");
  know("pathlib.PosixPath", path_value, {});
  know("pathlib.PurePosixPath", path_value, {});
  know("random.Random", random_value, {.state = true});

  translator.know_call("_codecs.encode", [&](const Call& call) {
    return paid_bytes(translator, translator.latin1_bytes(*call.arguments));
  });
  translator.know_call("builtins.bytes", [](const Call& call) {
    return call.arguments->items.empty() ? std::optional<Value>(Bytes()) : std::nullopt;
  });
  translator.know_call(
      "collections.OrderedDict",
      [&](const Call& call) { return mapping_value(translator, ordered_dict(translator, call)); },
      {.state = true, .entries = true});
  translator.know_call("collections.Counter",
                       [&](const Call& call) { return mapping_value(translator, counter(call)); });
  translator.know_call("collections.defaultdict",
                       [&](const Call& call) { return mapping_value(translator, default_dict(call)); },
                       {.entries = true});
  for (const std::string_view factory : default_factories) translator.know_name(std::string(factory));
}

Value bytes_value(std::string_view bytes) {
  const std::span<const std::byte> content = bytes_of(bytes);
  return Bytes(content.begin(), content.end());
}

Nodes in_fixed_order(const Nodes& members) {
  // The package sorts by `repr`. The start of that is enough here, since the order of a set means nothing.
  constexpr std::size_t compared = 200;
  std::vector<std::pair<std::string, const Node*>> keyed;
  for (const Node* member : members) {
    std::string key = member->is_text() ? "'" + std::string(member->text.substr(0, compared)) + "'" : "~";
    keyed.emplace_back(member->type == Type::integer ? std::to_string(member->integer) : std::move(key),
                       member);
  }
  std::ranges::stable_sort(keyed, {}, &decltype(keyed)::value_type::first);
  Nodes sorted;
  for (const auto& [key, member] : keyed) sorted.push_back(member);
  return sorted;
}

std::optional<Shape> sizes_in(const Node& sequence) {
  if (!sequence.is_sequence() || sequence.items.size() > max_rank) return std::nullopt;
  Shape sizes;
  sizes.reserve(sequence.items.size());
  for (const Node* size : sequence.items) {
    if (size->type != Type::integer || size->integer < 0) return std::nullopt;
    sizes.push_back(static_cast<std::size_t>(size->integer));
  }
  return sizes;
}

List list_of_sizes(const Shape& sizes) {
  List list;
  for (const std::size_t size : sizes) list.emplace_back(static_cast<std::int64_t>(size));
  return list;
}

const Node* setting_in(const Node& dict, std::string_view key) {
  constexpr std::size_t most_settings = 32;
  if (dict.type != Type::dict || dict.items.size() > 2 * most_settings) return nullptr;
  for (std::size_t end = dict.items.size(); end > 0; end -= 2) {
    if (dict.at(end - 2).is_text(key)) return &dict.at(end - 1);
  }
  return nullptr;
}

Record fields_of(Translator& translator, const Node& root, bool torch_arrays) {
  const std::optional<Mapping> mapping = mapping_at(translator, root);
  Record fields;
  Value metadata;
  saved_state::Attributes attributes{.torch_arrays = torch_arrays};
  if (mapping && has_text_keys(mapping->entries)) {
    fields = translator.dict(mapping->entries).record();
    attributes.ordered = mapping->tag == saved_state::ordered_tag;
    if (mapping->metadata != nullptr) {
      metadata = translator.member("_metadata", *mapping->metadata);
      attributes.metadata = &metadata;
    }
  } else {
    fields.set("value", translator.member("value", root));
  }
  saved_state::set_attributes(fields, attributes);
  return fields;
}

}  // namespace modelkeep::pickle
