#include "formats/xgboost/ubjson.h"

#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include "core/text.h"
#include "core/work_scope.h"
#include "io/byte_reader.h"

namespace modelkeep::xgboost {
namespace {

/// Calls `use` with a zero of the C++ type that `marker` stands for. Returns false if that is no number.
template <class Use>
bool with_number_type(char marker, const Use& use) {
  switch (marker) {
    case 'i': use(std::int8_t{}); break;
    case 'U': use(std::uint8_t{}); break;
    case 'I': use(std::int16_t{}); break;
    case 'l': use(std::int32_t{}); break;
    case 'L': use(std::int64_t{}); break;
    case 'd': use(float{}); break;
    case 'D': use(double{}); break;
    default: return false;
  }
  return true;
}

template <class T>
constexpr JsonType json_type_of = std::is_integral_v<T> ? JsonType::integer : JsonType::real;

/// Nearly all of a file is read by this, so it leaves the check of the size to its caller.
template <class T>
T from_big_endian(const std::byte* bytes) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, bytes, sizeof(T));
  bits = __builtin_bswap64(bits) >> (8 * (sizeof bits - sizeof(T)));
  T value{};
  std::memcpy(&value, &bits, sizeof value);
  return value;
}

class UbjsonReader {
 public:
  UbjsonReader(std::span<const std::byte> bytes, JsonDocument& document) : in_(bytes), document_(document) {}

  void read() {
    read_value(next_marker());
    while (!open_.empty()) {
      Container& container = open_.back();
      if (container.left ? (*container.left)-- == 0 : skip(container.is_object ? '}' : ']')) {
        document_.close();
        open_.pop_back();
        continue;
      }
      if (container.is_object) document_.key(read_text());
      read_value(next_marker());
    }
    in_.expect_end();
  }

 private:
  struct Container {
    bool is_object;
    /// The items still to come, if their number was announced.
    std::optional<std::uint64_t> left;
  };

  char next_marker() { return in_.read<char>(""); }

  template <class T>
  T read_big_endian() {
    return from_big_endian<T>(in_.take("", sizeof(T)).data());
  }

  bool skip(char marker) {
    const bool found = text_of(in_.rest()).starts_with(marker);
    if (found) next_marker();
    return found;
  }

  [[noreturn]] void refuse_marker(std::string_view expected, char marker) const {
    in_.fail("", in_.offset() - 1, expected_found(expected, "the marker " + in_quotes({&marker, 1})));
  }

  std::uint64_t read_length() {
    const char marker = next_marker();
    std::int64_t length = -1;
    with_number_type(marker, [&]<class T>(T) {
      if constexpr (std::is_integral_v<T>) length = std::int64_t{read_big_endian<T>()};
    });
    if (length < 0) refuse_marker("a length", marker);
    return static_cast<std::uint64_t>(length);
  }

  std::string_view read_text() { return text_of(in_.take("", read_length())); }

  void read_value(char marker) {
    const auto read_number = [this]<class T>(T) {
      document_.add_number(static_cast<double>(read_big_endian<T>()), json_type_of<T>);
    };
    switch (marker) {
      case 'Z': return document_.add_null();
      case 'T':
      case 'F': return document_.add_number(marker == 'T' ? 1 : 0, JsonType::boolean);
      case 'S': return document_.add_text(read_text());
      case '[': return skip('$') ? read_typed_array() : open(JsonType::array);
      case '{': return open(JsonType::object);
      default:
        if (!with_number_type(marker, read_number)) refuse_marker("a value", marker);
    }
  }

  void open(JsonType type) {
    check_cancelled();
    document_.open(type);
    open_.push_back({type == JsonType::object, skip('#') ? std::optional(read_length()) : std::nullopt});
  }

  void read_typed_array() {
    const char marker = next_marker();
    const auto read_numbers = [this]<class T>(T) {
      if (const char next = next_marker(); next != '#') refuse_marker("the number of items", next);
      const std::uint64_t count = read_length();
      const std::byte* item = in_.take("", count, sizeof(T)).data();
      for (double& number : document_.add_numbers(count, json_type_of<T>)) {
        number = static_cast<double>(from_big_endian<T>(item));
        item += sizeof(T);
      }
    };
    if (!with_number_type(marker, read_numbers)) refuse_marker("a type of number", marker);
  }

  ByteReader in_;
  JsonDocument& document_;
  std::vector<Container> open_;
};

}  // namespace

JsonDocument read_ubjson(std::span<const std::byte> bytes, std::size_t max_depth) {
  JsonDocument document(max_depth);
  document.expect_input_of(bytes.size());
  UbjsonReader(bytes, document).read();
  return document;
}

}  // namespace modelkeep::xgboost
