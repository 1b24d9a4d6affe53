// Fills a JsonDocument from JSON text. simdjson's streaming parser finds the tokens and checks the
// punctuation. The numbers are converted here, since it refuses NaN and cannot round to f32.

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <new>
#include <variant>

#include "core/parse_number.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "io/json_document.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

namespace ondemand = simdjson::ondemand;

constexpr std::string_view json_blanks = " \t\r\n";

std::string_view after_json_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(json_blanks), text.size()));
}

class JsonTextReader {
 public:
  JsonTextReader(std::string_view text, JsonReals reals, JsonDocument& document)
      : text_(text), reals_(reals), document_(document), at_(text_.data()) {}

  void read() {
    if (text_.data() == nullptr) throw std::bad_alloc();
    try {
      ondemand::document input = parser_.iterate(text_);
      const ondemand::json_type type = input.type();
      if (type != ondemand::json_type::array && type != ondemand::json_type::object)
        fail("expected an array or an object");
      type == ondemand::json_type::array ? open(ondemand::array(input.get_array()))
                                         : open(ondemand::object(input.get_object()));
      while (!open_.empty()) std::visit([this](auto& container) { step(container); }, open_.back());
      if (input.current_location().get(at_) == simdjson::SUCCESS) fail("more follows after its end");
    } catch (const simdjson::simdjson_error& error) {
      if (error.error() == simdjson::MEMALLOC) throw std::bad_alloc();
      if (error.error() == simdjson::CAPACITY) throw UnsupportedFormat("a JSON file may have at most 4 GiB");
      if (error.error() == simdjson::UTF8_ERROR) throw CorruptFile("the JSON is not valid UTF-8");
      fail("its brackets, commas or quotes do not pair up");
    }
  }

 private:
  /// An array or object that has been entered and not yet left.
  template <class Iterator>
  struct Open {
    Iterator at;
    Iterator end;
    bool started = false;
  };

  void open(ondemand::array array) {
    document_.open(JsonType::array);
    open_.emplace_back(Open<ondemand::array_iterator>{array.begin().value(), array.end().value()});
  }

  void open(ondemand::object object) {
    check_cancelled();
    document_.open(JsonType::object);
    open_.emplace_back(Open<ondemand::object_iterator>{object.begin().value(), object.end().value()});
  }

  /// Reads the next item of the innermost container. That may open another, and so move `container`.
  template <class Iterator>
  void step(Open<Iterator>& container) {
    if (std::exchange(container.started, true)) ++container.at;
    if (container.at != container.end) return read_item(*container.at);
    document_.close();
    open_.pop_back();
  }

  void read_item(simdjson::simdjson_result<ondemand::field> member) {
    document_.key(member.unescaped_key().value());
    read_item(member.value());
  }

  void read_item(simdjson::simdjson_result<ondemand::value> item) {
    ondemand::value value = item.value();
    std::string_view token = value.raw_json_token();
    at_ = token.data();
    switch (token.empty() ? '}' : token.front()) {
      case '[': return open(ondemand::array(value.get_array()));
      case '{': return open(ondemand::object(value.get_object()));
      case '"': return document_.add_text(value.get_string().value());
      default: break;
    }
    while (!token.empty() && token.back() <= ' ') token.remove_suffix(1);
    if (token == "null") return document_.add_null();
    if (token == "true" || token == "false")
      return document_.add_number(token == "true" ? 1 : 0, JsonType::boolean);
    if (read_number<std::int64_t>(token, JsonType::integer)) return;
    if (reals_ == JsonReals::f32 && read_number<float>(token, JsonType::real)) return;
    if (!read_number<double>(token, JsonType::real)) fail(expected_found("a value", in_quotes(token)));
  }

  template <class Number>
  bool read_number(std::string_view token, JsonType type) {
    const std::optional<Number> number = whole_text_as<Number>(token);
    if (number) document_.add_number(static_cast<double>(*number), type);
    return number.has_value();
  }

  [[noreturn]] void fail(std::string_view problem) const {
    const auto offset = static_cast<std::uint64_t>(at_ - text_.data());
    throw CorruptFile(fmt::format("the JSON is cut off or damaged: {}", problem),
                      {.offset = offset == 0 ? std::nullopt : std::optional(offset)});
  }

  simdjson::padded_string text_;
  JsonReals reals_;
  JsonDocument& document_;
  /// The latest value, which is near any mistake.
  const char* at_;
  ondemand::parser parser_;
  std::vector<std::variant<Open<ondemand::array_iterator>, Open<ondemand::object_iterator>>> open_;
};

}  // namespace

JsonDocument read_json_document(std::string_view text, JsonReals reals, std::size_t max_depth) {
  JsonDocument document(std::min(max_depth, Limits{}.nesting));
  document.expect_input_of(text.size());
  JsonTextReader(without_byte_order_mark(text), reals, document).read();
  return document;
}

std::string_view first_key_of_json(std::string_view head) {
  head = after_json_blanks(without_byte_order_mark(head));
  if (!head.starts_with('{')) return {};
  head = after_json_blanks(head.substr(1));
  return head.starts_with('"') ? head.substr(1, head.find('"', 1) - 1) : std::string_view();
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view mark = "\xef\xbb\xbf";
  return text.starts_with(mark) ? text.substr(mark.size()) : text;
}

}  // namespace modelkeep
