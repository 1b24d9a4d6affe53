#include "formats/pickle/translator.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "core/function_ref.h"
#include "core/saved_state.h"
#include "core/text.h"
#include "formats/pickle/literals.h"
#include "formats/pickle/python_types.h"
#include "modelkeep/error.h"
#include "modelkeep/file.h"

namespace modelkeep::pickle {
namespace {

constexpr std::string_view global_tag = "pickle.global";

Value big_integer(std::string_view hex) {
  std::uint64_t number = 0;
  const bool fits = hex.starts_with("0x") &&
                    std::from_chars(hex.data() + 2, hex.data() + hex.size(), number, 16).ec == std::errc();
  return fits ? Value(number) : Value(Tagged("int", hex));
}

bool keys_are(const Nodes& entries, FunctionRef<bool(const Node&)> test) {
  for (std::size_t key = 0; key < entries.size(); key += 2) {
    if (!test(*entries[key])) return false;
  }
  return true;
}

bool is_single(const Field& field) {
  const ValueType type = field.value.type();
  if (type == ValueType::tagged) return field.value.tagged().tag() == "int";
  return type != ValueType::tensor && type != ValueType::list && type != ValueType::record;
}

/// Puts a variable back as it was, when this is destroyed.
template <class Restore>
class OnExit {
 public:
  explicit OnExit(Restore restore) : restore_(std::move(restore)) {}
  OnExit(const OnExit&) = delete;
  OnExit& operator=(const OnExit&) = delete;
  ~OnExit() { restore_(); }

 private:
  Restore restore_;
};

}  // namespace

Translator::Translator(Graph& graph) : graph_(graph) {
  know_python_types(*this);
  know_dates(*this);
}

void Translator::know_call(std::string name, Constructor constructor, Extras extras) {
  known_[std::move(name)] = {std::move(constructor), extras, {}};
}

void Translator::know_name(std::string name, std::optional<Value> value) {
  known_.try_emplace(std::move(name), Known{{}, {}, std::move(value)});
}

Value Translator::value(const Node& node) {
  spend(value_bytes + node.text.size());
  switch (node.type) {
    case Type::none: return {};
    case Type::boolean: return node.integer != 0;
    case Type::integer: return node.integer;
    case Type::big_integer: return big_integer(node.text);
    case Type::number: return node.number;
    case Type::text:
    case Type::old_string: return text(node);
    case Type::bytes: return bytes_value(node.text);
    case Type::bytearray: return Tagged("bytearray", bytes_value(node.text));
    case Type::global: return of_global(node);
    default: break;
  }
  if (const auto outer = std::ranges::find(open_, &node, &Open::node); outer != open_.end()) {
    // Objects often refer to their owners, and inert data need not follow them there.
    if (std::cmp_greater_equal(outer - open_.begin(), inert_depth_))
      throw UnsupportedFormat("a value contains itself");
    spend(outer->path_length);
    return Tagged("pickle.cycle", path_.substr(0, std::max<std::size_t>(outer->path_length, 1) - 1));
  }
  if (open_.size() > Limits().nesting)
    throw UnsupportedFormat(fmt::format("values are nested more than {} deep", Limits().nesting));
  open_.push_back({&node, path_.size()});
  const OnExit close([&] { open_.pop_back(); });
  return compound(node);
}

Value Translator::compound(const Node& node) {
  switch (node.type) {
    case Type::tuple: return Tagged("tuple", list(node.items));
    case Type::list: return list(node.items);
    case Type::dict: return dict(node.items);
    case Type::set: return set("set", node.items);
    case Type::frozenset: return set("frozenset", node.items);
    case Type::call: return of_call(node);
    default: break;
  }
  if (!persistent_) throw UnsupportedFormat("the pickle refers to an object that was saved outside it");
  return persistent_(node.at(0));
}

Value Translator::member(std::string_view name, const Node& node) {
  const OnExit leave([&, length = path_.size()] { path_.resize(length); });
  (path_ += name) += '.';
  try {
    return value(node);
  } catch (Error& error) {
    constexpr std::size_t longest_shown = 200;
    if (error.place().field.empty()) {
      error.relocate({error.place().file, error.place().offset,
                      path_.size() > longest_shown ? path_.substr(0, longest_shown) + "..."
                                                   : path_.substr(0, path_.size() - 1)});
    }
    throw;
  }
}

List Translator::list(const Nodes& nodes) {
  List values;
  values.reserve(nodes.size());
  for (const Node* node : nodes) values.push_back(member(std::to_string(values.size()), *node));
  return values;
}

Value Translator::dict(const Nodes& entries) {
  const bool text_keys = keys_are(entries, [](const Node& key) { return key.is_text(); });
  if (!text_keys && !keys_are(entries, [](const Node& key) { return key.type == Type::integer; })) {
    List pairs;
    bool has_inert_key = false;
    for (std::size_t key = 0; key < entries.size(); key += 2) {
      const std::size_t inert_before = inert_count_;
      List pair;
      pair.push_back(member(fmt::format("{}.0", key / 2), *entries[key]));
      if (inert_count_ != inert_before) has_inert_key = true;
      pair.push_back(member(fmt::format("{}.1", key / 2), *entries[key + 1]));
      pairs.emplace_back(std::move(pair));
    }
    return Tagged(std::string(has_inert_key ? inert_dict_tag : "dict"), std::move(pairs));
  }
  Record record;
  for (std::size_t key = 0; key < entries.size(); key += 2) {
    std::string name = text_keys ? text(*entries[key]) : std::to_string(entries[key]->integer);
    if (record.contains(name)) throw CorruptFile(fmt::format("the key {} is set twice", in_quotes(name)));
    Value content = member(name, *entries[key + 1]);
    record.set(std::move(name), std::move(content));
  }
  if (text_keys) return record;
  if (std::optional<List> pairs = single_pairs(entries, record)) return Tagged("dict", std::move(*pairs));
  return Tagged(std::string(saved_state::int_keys_tag), std::move(record));
}

std::optional<List> Translator::single_pairs(const Nodes& entries, const Record& record) {
  if (!std::ranges::all_of(record, is_single)) return std::nullopt;
  spend(value_bytes * entries.size());
  List pairs;
  for (const Field& field : record) {
    const Node& key = *entries[2 * pairs.size()];
    pairs.emplace_back(List{key.is_text() ? Value(field.name) : Value(key.integer), field.value});
  }
  return pairs;
}

Value Translator::set(std::string tag, const Nodes& members) {
  const std::size_t inert_before = inert_count_;
  List values = list(in_fixed_order(members));
  return Tagged(inert_count_ == inert_before ? std::move(tag) : "pickle.set", std::move(values));
}

std::string Translator::text(const Node& node) {
  spend(node.text.size());
  if (node.type == Type::old_string) return std::string(node.text);
  std::optional<std::string> text = stored_text(node.text);
  if (!text) throw UnsupportedFormat(fmt::format("the text {} is not Unicode", in_quotes(node.text)));
  return std::move(*text);
}

std::optional<std::string_view> Translator::bytes(const Node& node) {
  if (node.type == Type::bytes || node.type == Type::bytearray || node.type == Type::old_string)
    return node.text;
  // Protocol 2 has no bytes, so Python 3 writes a call that makes them from text.
  if (const Node* arguments = node.arguments_of("builtins.bytes");
      arguments != nullptr && arguments->items.empty())
    return std::string_view();
  const Node* arguments = node.arguments_of("_codecs.encode");
  return arguments == nullptr ? std::nullopt : latin1_bytes(*arguments);
}

std::optional<std::string_view> Translator::latin1_bytes(const Node& arguments) {
  if (!arguments.is_tuple_of(2) || arguments.at(0).type != Type::text ||
      (!arguments.at(1).is_text("latin1") && !arguments.at(1).is_text("latin-1"))) {
    return std::nullopt;
  }
  const Node& spelling = arguments.at(0);
  const auto [found, is_new] = decoded_bytes_.try_emplace(&spelling);
  if (is_new) {
    if (std::optional<std::string> bytes = latin1_of(spelling.text))
      found->second = graph_.keep(std::move(*bytes));
  }
  return found->second;
}

std::string Translator::path() {
  spend(path_.size());
  return path_.substr(0, std::max<std::size_t>(path_.size(), 1) - 1);
}

Value Translator::of_global(const Node& node) {
  const auto known = known_.find(node.text);
  if (known != known_.end() && known->second.value) return *known->second.value;
  kept_inert_.insert(node.text);
  return Tagged(std::string(global_tag), node.text);
}

Value Translator::of_call(const Node& node) {
  const Call& call = *node.call;
  if (const auto known = known_.find(node.called()); known != known_.end() && known->second.constructor) {
    const Extras& extras = known->second.extras;
    const bool usual = call.keywords == nullptr && (extras.state || call.state == nullptr) &&
                       (extras.items || call.items.empty()) && (extras.entries || call.entries.empty());
    if (usual) {
      if (std::optional<Value> made = known->second.constructor(call)) return std::move(*made);
    }
  }
  return inert_object(call);
}

Value Translator::inert_object(const Call& call) {
  const OnExit leave([&, outer = std::exchange(inert_depth_, open_.size())] { inert_depth_ = outer; });
  ++inert_count_;
  Value callable = member("callable", *call.callable);
  const bool named = callable.type() == ValueType::tagged && callable.tagged().tag() == global_tag;
  Record parts;
  parts.set("callable", named ? callable.tagged().value() : callable);
  parts.set("args", members("args", call.arguments->items, &Translator::list));
  if (call.keywords != nullptr) parts.set("kwargs", member("kwargs", *call.keywords));
  if (call.state != nullptr) parts.set("state", member("state", *call.state));
  if (!call.items.empty()) parts.set("items", members("items", call.items, &Translator::list));
  if (!call.entries.empty()) parts.set("entries", members("entries", call.entries, &Translator::dict));
  return Tagged("pickle.object", std::move(parts));
}

template <class Result>
Result Translator::members(std::string_view name, const Nodes& nodes,
                           Result (Translator::*translate)(const Nodes&)) {
  const OnExit leave([&, length = path_.size()] { path_.resize(length); });
  (path_ += name) += '.';
  return (this->*translate)(nodes);
}

std::vector<std::string> Translator::unknown_globals() const {
  std::vector<std::string> names;
  for (const std::string_view name : graph_.globals()) {
    if (!known_.contains(name) || kept_inert_.contains(name)) names.emplace_back(name);
  }
  return names;
}

}  // namespace modelkeep::pickle
