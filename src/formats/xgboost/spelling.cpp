#include "formats/xgboost/spelling.h"

#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "io/byte_writer.h"

namespace modelkeep::xgboost {
namespace {

/// Calls `use` with the elements of a vector of numbers, and UBJSON's marker for their type.
template <class Use>
void with_elements(const Tensor& tensor, const Use& use) {
  switch (tensor.dtype()) {
    case DType::i8: return use(tensor.values<std::int8_t>(), 'i');
    case DType::u8: return use(tensor.values<std::uint8_t>(), 'U');
    case DType::i16: return use(tensor.values<std::int16_t>(), 'I');
    case DType::i32: return use(tensor.values<std::int32_t>(), 'l');
    case DType::i64: return use(tensor.values<std::int64_t>(), 'L');
    default: return use(tensor.values<float>(), 'd');
  }
}

class JsonSpelling {
 public:
  explicit JsonSpelling(ByteWriter& out) : out_(out) {}

  void write(const Value& value) {
    switch (value.type()) {
      case ValueType::record: return write_all("{", value.record(), "}");
      case ValueType::list: return write_all("[", value.list(), "]");
      case ValueType::text: return write(value.text());
      case ValueType::tensor:
        if (value.tensor().dtype() == DType::text)
          return write_all("[", value.tensor().values<std::string>(), "]");
        return with_elements(value.tensor(), [this](auto elements, char) { write_all("[", elements, "]"); });
      default: return write(value.integer());
    }
  }

 private:
  void put(std::string_view text) { out_.put(bytes_of(text)); }

  template <class Items>
  void write_all(std::string_view open, const Items& items, std::string_view close) {
    put(open);
    std::string_view separator;
    for (const auto& item : items) {
      put(std::exchange(separator, ","));
      write(item);
    }
    put(close);
  }

  void write(const Field& member) {
    write(member.name);
    put(":");
    write(member.value);
  }

  /// XGBoost does not decode escapes of the form \u0009, so only the short ones are used.
  void write(const std::string& text) {
    constexpr std::string_view special = "\"\\\n\r\t";
    constexpr std::string_view escapes = "\"\\nrt";
    put("\"");
    for (const char letter : text) {
      const std::size_t index = special.find(letter);
      if (index != std::string_view::npos) {
        put("\\");
      } else if (static_cast<unsigned char>(letter) < ' ') {
        out_.refuse("", "XGBoost's JSON cannot hold the name " + in_quotes(text) + "; save as .ubj");
      }
      out_.write(index == std::string_view::npos ? letter : escapes[index]);
    }
    put("\"");
  }

  void write(float number) { put(real_text(number)); }
  void write(std::integral auto number) { put(std::to_string(number)); }

  ByteWriter& out_;
};

class UbjsonSpelling {
 public:
  explicit UbjsonSpelling(ByteWriter& out) : out_(out) {}

  void write(const Value& value) {
    switch (value.type()) {
      case ValueType::record: return write_record(value.record());
      case ValueType::list: return write_list(value.list());
      case ValueType::text: out_.write('S'); return write_text(value.text());
      case ValueType::tensor:
        if (value.tensor().dtype() == DType::text) return write_list(value.tensor().values<std::string>());
        return with_elements(value.tensor(),
                             [this](auto elements, char marker) { write_typed(elements, marker); });
      default: return write_integer(value.integer());
    }
  }

 private:
  void write_integer(std::integral auto number) {
    out_.write('L');
    out_.write(static_cast<std::int64_t>(number), std::endian::big);
  }

  void write_text(std::string_view text) {
    write_integer(text.size());
    out_.put(bytes_of(text));
  }

  void write_record(const Record& record) {
    out_.write('{');
    for (const Field& member : record) {
      write_text(member.name);
      write(member.value);
    }
    out_.write('}');
  }

  template <class Items>
  void write_list(const Items& items) {
    out_.put(bytes_of("[#"));
    write_integer(items.size());
    for (const auto& item : items) write(item);
  }

  template <class T>
  void write_typed(std::span<const T> elements, char marker) {
    for (const char letter : {'[', '$', marker, '#'}) out_.write(letter);
    write_integer(elements.size());
    for (const T element : elements) out_.write(element, std::endian::big);
  }

  ByteWriter& out_;
};

}  // namespace

void write_as_json(const Record& document, ByteSink& sink) {
  ByteWriter out(sink);
  JsonSpelling(out).write(Value(document));
  out.flush();
}

void write_as_ubjson(const Record& document, ByteSink& sink) {
  ByteWriter out(sink);
  UbjsonSpelling(out).write(document);
  out.flush();
}

std::string real_text(float number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  std::array<char, 32> digits{};
  return {
      digits.data(),
      std::to_chars(digits.data(), digits.data() + digits.size(), number, std::chars_format::scientific).ptr};
}

}  // namespace modelkeep::xgboost
