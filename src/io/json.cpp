#include "io/json.h"

#include <simdjson.h>

#include <algorithm>
#include <string>

#include "core/text.h"
#include "io/json_document.h"
#include "modelkeep/error.h"
#include "modelkeep/file.h"

namespace modelkeep {
namespace {

Value to_value(simdjson::dom::element element) {
  using Type = simdjson::dom::element_type;
  switch (element.type()) {
    case Type::ARRAY: {
      List list;
      for (const simdjson::dom::element item : simdjson::dom::array(element)) list.push_back(to_value(item));
      return list;
    }
    case Type::OBJECT: {
      Record record;
      for (const auto& [key, item] : simdjson::dom::object(element)) {
        if (record.contains(key)) throw InvalidInput("the JSON repeats the key " + in_quotes(key));
        record.set(std::string(key), to_value(item));
      }
      return record;
    }
    case Type::INT64: return std::int64_t(element);
    case Type::UINT64: return std::uint64_t(element);
    case Type::DOUBLE: return double(element);
    case Type::STRING: return std::string_view(element);
    case Type::BOOL: return bool(element);
    case Type::NULL_VALUE: return {};
    default: throw InvalidInput("the JSON has an integer of more than 64 bits");  // A type of simdjson 4.
  }
}

/// Reads every token, so that a mistake throws while the parser stands at it.
void read_tokens(simdjson::ondemand::value value, std::size_t depth) {
  using Type = simdjson::ondemand::json_type;
  if (depth == Limits{}.nesting) return;
  switch (value.type().value()) {
    case Type::array:
      for (auto item : value.get_array()) read_tokens(item.value(), depth + 1);
      break;
    case Type::object:
      for (auto member : value.get_object()) read_tokens(member.value().value(), depth + 1);
      break;
    case Type::string: (void)value.get_string().value(); break;
    case Type::number: (void)value.get_double().value(); break;
    case Type::boolean: (void)value.get_bool().value(); break;
    case Type::null: break;
    default: throw simdjson::simdjson_error(simdjson::TAPE_ERROR);  // simdjson 3 throws this from type().
  }
}

/// " near line 3", or nothing if the place cannot be told. simdjson's tree parser does not report positions,
/// so after it has failed the text is read again with the streaming parser, which does.
std::string place_of_mistake(std::string_view text) {
  const simdjson::padded_string padded(text);
  simdjson::ondemand::parser parser;
  simdjson::ondemand::document document;
  if (parser.iterate(padded).get(document) != simdjson::SUCCESS) return "";
  try {
    read_tokens(document.get_value().value(), 0);
  } catch (const simdjson::simdjson_error&) {
    const char* at = nullptr;
    if (document.current_location().get(at) == simdjson::SUCCESS && at > padded.data())
      return " near line " + std::to_string(1 + std::count(padded.data(), at, '\n'));
  }
  return "";
}

}  // namespace

Value parse_json(std::string_view text) {
  text = without_byte_order_mark(text);
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  simdjson::error_code error = parser.allocate(text.size(), Limits{}.nesting);
  if (error == simdjson::SUCCESS) error = parser.parse(text.data(), text.size()).get(root);
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error != simdjson::SUCCESS)
    throw InvalidInput("not valid JSON" + place_of_mistake(text) + ": " + simdjson::error_message(error));
  return to_value(root);
}

}  // namespace modelkeep
