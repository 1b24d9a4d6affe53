#include "formats/rustyml_json/serde_json.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "core/error_place.h"
#include "core/sizes.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"

namespace modelkeep::rustyml {
namespace {

using Json = simdjson::dom::element;
using JsonArray = simdjson::dom::array;
using JsonObject = simdjson::dom::object;

/// A tree nests once for each of its levels. RustyML itself cannot load a file that nests more than 128 deep.
constexpr std::size_t max_json_depth = 1024;

std::string_view without_leading_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
}

/// simdjson's own count stops at 2^24.
std::size_t length_of(JsonArray array) {
  std::size_t length = 0;
  for ([[maybe_unused]] const Json item : array) ++length;
  return length;
}

void append_numbers(Json json, std::span<const std::size_t> shape, std::vector<double>& numbers) {
  if (shape.empty()) {
    numbers.push_back(json.is_null() ? std::numeric_limits<double>::quiet_NaN() : double(json));
    return;
  }
  std::size_t length = 0;
  for (const Json item : JsonArray(json)) {
    append_numbers(item, shape.subspan(1), numbers);
    ++length;
  }
  if (length != shape[0])
    throw InvalidInput(expected_found(counted(shape[0], "item"), std::to_string(length)));
}

/// The shape of nested lists of floats, going by the first list at each depth. Empty for other lists.
Shape float_list_shape(Json json) {
  const auto is_integer = [](Json item) { return item.is_int64() || item.is_uint64(); };
  Shape shape;
  for (; json.is_array(); json = *JsonArray(json).begin()) {
    shape.push_back(length_of(JsonArray(json)));
    if (shape.back() == 0 || shape.size() > max_rank) return {};
  }
  return json.is_null() || (json.is_number() && (shape.size() > 1 || !is_integer(json))) ? shape : Shape();
}

Tensor read_ndarray(JsonObject array) {
  if (std::uint64_t(array["v"]) != 1) throw InvalidInput("expected array version 1, found another");
  Shape shape;
  for (const Json extent : JsonArray(array["dim"])) shape.push_back(std::uint64_t(extent));
  const auto size = checked_product(shape);
  const auto too_long = [](std::size_t extent) { return extent > any_extent / 2; };
  if (!size || shape.size() > max_rank || std::ranges::any_of(shape, too_long))
    throw InvalidInput("the array's shape is too large for any file");
  std::vector<double> numbers;
  append_numbers(array["data"], {&*size, 1}, numbers);
  return {std::move(numbers), std::move(shape)};
}

Value read_value(Json json);

Value read_list(Json json) {
  if (Shape shape = float_list_shape(json); !shape.empty()) {
    std::vector<double> numbers;
    append_numbers(json, shape, numbers);
    return Tensor(std::move(numbers), std::move(shape));
  }
  List list;
  for (const Json item : JsonArray(json)) list.push_back(read_value(item));
  return list;
}

Record read_members(JsonObject object) {
  check_cancelled();
  Record record;
  for (const auto& [key, item] : object) {
    if (record.contains(key)) throw InvalidInput("the JSON repeats the key " + in_quotes(key));
    try {
      record.set(std::string(key), read_value(item));
    } catch (InvalidInput& error) {
      nest_field(error, key);
      throw;
    } catch (const simdjson::simdjson_error&) {
      throw InvalidInput("expected an array of numbers, found something else", {.field = std::string(key)});
    }
  }
  return record;
}

Value read_value(Json json) {
  using Type = simdjson::dom::element_type;
  switch (json.type()) {
    case Type::ARRAY: return read_list(json);
    case Type::OBJECT:
      if (json["v"].is_uint64() && json["dim"].is_array()) return read_ndarray(JsonObject(json));
      return read_members(JsonObject(json));
    case Type::INT64: return std::int64_t(json);
    case Type::UINT64: return std::uint64_t(json);
    case Type::DOUBLE: return double(json);
    case Type::STRING: return std::string_view(json);
    case Type::BOOL: return bool(json);
    case Type::NULL_VALUE: return {};
    default: throw CorruptFile("the JSON has an integer of more than 64 bits");  // A type of simdjson 4.
  }
}

}  // namespace

std::string_view first_json_key(const Source& source) {
  std::string_view text = without_leading_blanks(text_of(source.head()));
  const bool object_on_each_line =
      text.find("}\n{") != std::string_view::npos || text.find("}\r\n{") != std::string_view::npos;
  if (!text.starts_with('{') || object_on_each_line) return {};
  text = without_leading_blanks(text.substr(1));
  return text.starts_with('"') ? text.substr(1, text.find('"', 1) - 1) : std::string_view();
}

Record read_serde_json(const Source& source) {
  if (first_json_key(source).empty()) throw UnsupportedFormat("the file does not start as a JSON object");
  const std::string_view text = text_of(source.bytes());
  simdjson::dom::parser parser;
  JsonObject root;
  simdjson::error_code error = parser.allocate(text.size(), max_json_depth);
  if (error == simdjson::SUCCESS) error = parser.parse(text.data(), text.size()).get(root);
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error == simdjson::DEPTH_ERROR)
    throw UnsupportedFormat(fmt::format("the JSON nests more than {} deep", max_json_depth));
  if (error == simdjson::CAPACITY) throw UnsupportedFormat("a JSON file may have at most 4 GiB");
  if (error != simdjson::SUCCESS)
    throw CorruptFile(fmt::format("the JSON is cut off or damaged: {}", simdjson::error_message(error)));
  try {
    return read_members(root);
  } catch (const InvalidInput& mistake) {
    throw CorruptFile(mistake.problem(), mistake.place());
  }
}

}  // namespace modelkeep::rustyml
