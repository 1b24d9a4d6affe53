// Each line is a document of its own to simdjson's tree parser. Its parser of many documents would let a
// record run on over several lines, and cannot go on after a bad one.

#include "io/json_lines/line_parser.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <limits>

#include "core/text.h"
#include "core/trim.h"
#include "io/json_document.h"
#include "io/json_lines/tokens.h"
#include "io/json_text.h"
#include "modelkeep/error.h"

namespace modelkeep::jsonl {
namespace {

static_assert(line_padding >= simdjson::SIMDJSON_PADDING);

constexpr std::size_t max_members = 1'000'000;
constexpr std::size_t max_levels = 1000;

/// Files that were joined end to end may have a byte order mark on any line.
std::string_view content_of(const Line& line) {
  return trimmed(without_byte_order_mark(line.text), json_blanks);
}

void take_value(simdjson::dom::element value, Member& member) {
  using Type = simdjson::dom::element_type;
  switch (value.type()) {
    case Type::DOUBLE:
      member.sort = Sort::real;
      member.number = value.get_double().value_unsafe();
      break;
    case Type::INT64: {
      const std::int64_t integer = value.get_int64().value_unsafe();
      member.sort = integer < 0 ? Sort::negative_integer : Sort::integer;
      member.number = static_cast<double>(integer);
      member.magnitude =
          integer < 0 ? 0 - static_cast<std::uint64_t>(integer) : static_cast<std::uint64_t>(integer);
      break;
    }
    case Type::UINT64:
      member.sort = Sort::integer;
      member.magnitude = value.get_uint64().value_unsafe();
      member.number = static_cast<double>(member.magnitude);
      break;
    case Type::BOOL:
      member.sort = Sort::boolean;
      member.magnitude = value.get_bool().value_unsafe() ? 1 : 0;
      member.number = static_cast<double>(member.magnitude);
      break;
    case Type::STRING:
      member.sort = Sort::text;
      member.text = value.get_string().value_unsafe();
      break;
    case Type::ARRAY: member.sort = Sort::array; break;
    case Type::OBJECT: member.sort = Sort::object; break;
    default: member.number = std::numeric_limits<double>::quiet_NaN();
  }
}

std::string syntax_problem(simdjson::error_code error, std::string_view text) {
  if (error == simdjson::UTF8_ERROR) return "the line is not UTF-8";
  if (error == simdjson::DEPTH_ERROR)
    return fmt::format("the line nests more than {} levels deep", max_levels);
  std::string_view cause;
  if (error == simdjson::STRING_ERROR) {
    cause = "; a string has a bad escape, or half of a surrogate pair";
  } else if (error == simdjson::UNESCAPED_CHARS) {
    cause = "; a string has a tab or another control character that is not escaped";
  } else if (text.find("}\r{") != std::string_view::npos) {
    cause = "; lines must end in LF or CRLF, not in CR alone";
  } else if (text.starts_with("{'")) {
    cause = "; JSON has double quotes, so write a Python dict with json.dumps";
  } else if (text.ends_with(',') || text.ends_with(",}")) {
    cause = "; no comma may follow the last value";
  } else if (text == "{") {
    cause = "; each record must be on one line, as jq -c . writes it";
  } else if (text.starts_with('[') && !text.ends_with(']')) {
    cause = "; for an array of records, put each on a line of its own, as jq -c '.[]' does";
  } else if (!text.ends_with('}') && !text.ends_with(']')) {
    cause = "; the line must end where its record does";
  }
  return fmt::format("not valid JSON: {}{}", in_quotes(text), cause);
}

}  // namespace

std::string digits_of(const Member& member) {
  std::string digits = member.sort == Sort::negative_integer ? "-" : "";
  append_json_integer(digits, member.magnitude);
  return digits;
}

bool is_blank(const Line& line) { return !line.is_too_long && content_of(line).empty(); }

struct LineParser::Simdjson {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  std::vector<OddNumber> odd_numbers;
  /// Python writes NaN for each missing value, so a line with one is most often followed by more.
  bool expects_odd_numbers = false;

  simdjson::error_code parse(std::string_view text) {
    odd_numbers.clear();
    const bool has_nan = expects_odd_numbers && text.find("NaN") != std::string_view::npos;
    if (!has_nan && parse_padded(text) == simdjson::SUCCESS) return simdjson::SUCCESS;
    const auto is_readable = [&](std::string_view number) {
      return parse_padded(number) == simdjson::SUCCESS;
    };
    std::string plain = without_odd_numbers(text, is_readable, odd_numbers);
    expects_odd_numbers = true;
    const std::size_t size = plain.size();
    plain.append(line_padding, ' ');
    return parse_padded({plain.data(), size});
  }

  simdjson::error_code parse_padded(std::string_view text) {
    return parser.parse(text.data(), text.size(), false).get(root);
  }
};

LineParser::LineParser() : simdjson_(std::make_unique<Simdjson>()) {
  // simdjson counts the line itself as one more level.
  if (simdjson_->parser.allocate(0, max_levels + 1) != simdjson::SUCCESS) throw std::bad_alloc();
}
LineParser::LineParser(LineParser&&) noexcept = default;
LineParser& LineParser::operator=(LineParser&&) noexcept = default;
LineParser::~LineParser() = default;

void LineParser::parse(const Line& line) {
  members_.clear();
  text_ = content_of(line);
  if (line.is_too_long)
    throw InvalidInput(fmt::format("the line is longer than {} MiB", max_line_bytes >> 20U));
  if (!text_.starts_with('{') && !is_array())
    throw InvalidInput(expected_found("a JSON object", text_.empty() ? "a blank line" : in_quotes(text_)));
  const simdjson::error_code error = simdjson_->parse(text_);
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error != simdjson::SUCCESS) throw InvalidInput(syntax_problem(error, text_));

  const auto add = [&](std::string_view key, simdjson::dom::element value) {
    if (members_.size() == max_members) {
      members_.clear();
      throw InvalidInput("the line has more than 1,000,000 values");
    }
    Member& member = members_.emplace_back();
    member.key = key;
    take_value(value, member);
  };
  if (is_array()) {
    const simdjson::dom::array items = simdjson_->root.get_array().value_unsafe();
    for (const simdjson::dom::element item : items) add({}, item);
  } else {
    const simdjson::dom::object object = simdjson_->root.get_object().value_unsafe();
    for (const simdjson::dom::key_value_pair pair : object) add(pair.key, pair.value);
  }
  for (const OddNumber& odd : simdjson_->odd_numbers) {
    members_.at(odd.member).sort = Sort::real;
    members_.at(odd.member).number = odd.value;
  }
}

std::string LineParser::json_of(std::size_t member) const {
  const Member& value = members_[member];
  if (value.sort == Sort::integer || value.sort == Sort::negative_integer) return digits_of(value);
  if (value.sort != Sort::text) return spelling_of_member(text_, member);
  std::string json;
  append_json_string(json, value.text);
  return json;
}

}  // namespace modelkeep::jsonl
