#include "io/json.h"

#include <simdjson.h>

#include <string>

#include "core/text.h"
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
    case Type::NULL_VALUE: break;
  }
  return {};
}

}  // namespace

Value parse_json(std::string_view text) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  simdjson::error_code error = parser.allocate(text.size(), Limits{}.nesting);
  if (error == simdjson::SUCCESS) error = parser.parse(text.data(), text.size()).get(root);
  if (error != simdjson::SUCCESS)
    throw InvalidInput(std::string("not valid JSON: ") + simdjson::error_message(error));
  return to_value(root);
}

}  // namespace modelkeep
