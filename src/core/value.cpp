#include <bit>
#include <utility>

#include "core/text.h"
#include "modelkeep/error.h"
#include "modelkeep/record.h"

namespace modelkeep {
namespace {

/// Dereferences the result of std::get_if, or reports that `value` is not the `expected` type.
template <class T>
const T& held(const T* alternative, std::string_view expected, const Value& value) {
  if (alternative == nullptr) throw StructureMismatch(expected_found(expected, value_text(value)));
  return *alternative;
}

}  // namespace

Tagged::Tagged(std::string tag, Value value)
    : tag_(std::move(tag)), value_(std::make_shared<const Value>(std::move(value))) {}

bool Tagged::operator==(const Tagged& other) const { return tag_ == other.tag_ && *value_ == *other.value_; }

Value::Value() noexcept = default;
Value::Value(double value) noexcept : data_(value) {}
Value::Value(const char* text) : data_(std::string(text)) {}
Value::Value(std::string_view text) : data_(std::string(text)) {}
Value::Value(std::string text) : data_(std::move(text)) {}
Value::Value(Bytes bytes) : data_(std::move(bytes)) {}
Value::Value(Tensor tensor) : data_(std::move(tensor)) {}
Value::Value(List list) : data_(std::move(list)) {}
Value::Value(Record record) : data_(std::move(record)) {}
Value::Value(Tagged tagged) : data_(std::move(tagged)) {}
Value::Value(const Value& other) = default;
Value::Value(Value&& other) noexcept = default;
Value& Value::operator=(Value&& other) noexcept = default;
Value::~Value() = default;

// Copies first, since `other` may be a part of this value.
Value& Value::operator=(const Value& other) {
  *this = Value(other);
  return *this;
}

bool Value::boolean() const { return held(std::get_if<bool>(&data_), "true or false", *this); }
const std::string& Value::text() const { return held(std::get_if<std::string>(&data_), "text", *this); }
const Bytes& Value::bytes() const { return held(std::get_if<Bytes>(&data_), "bytes", *this); }
const Tensor& Value::tensor() const { return held(std::get_if<Tensor>(&data_), "a tensor", *this); }
const List& Value::list() const { return held(std::get_if<List>(&data_), "a list", *this); }
const Record& Value::record() const { return held(std::get_if<Record>(&data_), "a record", *this); }
const Tagged& Value::tagged() const { return held(std::get_if<Tagged>(&data_), "a tagged value", *this); }

std::int64_t Value::integer() const {
  const auto* other = std::get_if<std::uint64_t>(&data_);
  if (other != nullptr && std::in_range<std::int64_t>(*other)) return static_cast<std::int64_t>(*other);
  return held(std::get_if<std::int64_t>(&data_), other != nullptr ? "an integer below 2^63" : "an integer",
              *this);
}

std::uint64_t Value::unsigned_integer() const {
  const auto* other = std::get_if<std::int64_t>(&data_);
  if (other != nullptr && *other >= 0) return static_cast<std::uint64_t>(*other);
  return held(std::get_if<std::uint64_t>(&data_), "an integer of 0 or more", *this);
}

double Value::number() const {
  if (type() == ValueType::integer) return static_cast<double>(integer());
  if (type() == ValueType::unsigned_integer) return static_cast<double>(unsigned_integer());
  return held(std::get_if<double>(&data_), "a number", *this);
}

bool Value::operator==(const Value& other) const {
  if (type() == ValueType::number && other.type() == ValueType::number) {
    return std::bit_cast<std::uint64_t>(number()) == std::bit_cast<std::uint64_t>(other.number());
  }
  return data_ == other.data_;
}

}  // namespace modelkeep
