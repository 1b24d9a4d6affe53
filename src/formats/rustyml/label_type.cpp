#include "formats/rustyml/label_type.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/text.h"
#include "formats/rustyml/postcard.h"
#include "io/json.h"

namespace modelkeep::rustyml {
namespace {

/// The first entry for each dtype is the one that is written.
constexpr std::array<LabelType, 13> label_types = {{
    {"String", DType::text, LabelCoding::text},
    {"char", DType::text, LabelCoding::text},
    {"bool", DType::boolean, LabelCoding::byte},
    {"u8", DType::u8, LabelCoding::byte},
    {"u16", DType::u16, LabelCoding::varint},
    {"u32", DType::u32, LabelCoding::varint},
    {"u64", DType::u64, LabelCoding::varint},
    {"usize", DType::u64, LabelCoding::varint},
    {"i8", DType::i8, LabelCoding::byte},
    {"i16", DType::i16, LabelCoding::zigzag},
    {"i32", DType::i32, LabelCoding::zigzag},
    {"i64", DType::i64, LabelCoding::zigzag},
    {"isize", DType::i64, LabelCoding::zigzag},
}};

LabelType without_option(LabelType type) {
  type.optional = false;
  return type;
}

/// The stored label for a label's own value.
Value store(const Value& value, const LabelType& type) {
  Value stored = value;
  if (type.dtype == DType::boolean) {
    stored = value.boolean() ? 1U : 0U;
  } else if (type.coding == LabelCoding::zigzag) {
    stored = postcard::zigzag(value.integer());
  } else if (type.dtype == DType::i8) {
    stored = std::in_range<std::int8_t>(value.integer()) ? static_cast<std::uint8_t>(value.integer())
                                                         : postcard::max_u64;
  } else if (type.coding != LabelCoding::text) {
    stored = value.unsigned_integer();
  }
  if (label_problem(stored, type).empty()) return stored;
  throw StructureMismatch(expected_found(fmt::format("a label of type {}", type.name), value_text(value)));
}

Tensor decode_options(const List& stored, const LabelType& inner) {
  std::vector<std::string> texts;
  for (const Value& label : stored)
    texts.push_back(label.is_null() ? "None"
                                    : "Some(" + element_text(decode_labels({label}, inner), 0) + ")");
  return Tensor(std::move(texts));
}

List encode_options(const Tensor& labels, const LabelType& inner) {
  constexpr std::string_view opening = "Some(";
  List stored;
  for (const std::string& label : labels.values<std::string>()) {
    if (label == "None") {
      stored.emplace_back();
    } else if (label.starts_with(opening) && label.ends_with(')')) {
      const std::string content = label.substr(opening.size(), label.size() - opening.size() - 1);
      stored.push_back(
          store(inner.coding == LabelCoding::text ? Value(content) : parse_json(content), inner));
    } else {
      throw StructureMismatch(expected_found("None or Some(...)", in_quotes(label)));
    }
  }
  return stored;
}

}  // namespace

std::string LabelType::full_name() const {
  return optional ? fmt::format("Option<{}>", name) : std::string(name);
}

LabelType label_type_named(std::string_view name) {
  std::string names;
  for (LabelType type : label_types) {
    for (const bool optional : {false, true}) {
      type.optional = optional;
      if (ascii_lower(type.full_name()) == ascii_lower(name)) return type;
    }
    names += fmt::format("{}{}", names.empty() ? "" : ", ", type.name);
  }
  throw UnsupportedFormat(
      expected_found("a KNN label type out of " + names + ", or Option<TYPE>", in_quotes(name)),
      {.field = "type"});
}

std::optional<LabelType> label_type_for(DType dtype) {
  const auto* match = std::ranges::find(label_types, dtype, &LabelType::dtype);
  return match == label_types.end() ? std::nullopt : std::optional(*match);
}

std::string label_problem(const Value& stored, const LabelType& type) {
  if (type.optional && stored.is_null()) return "";
  const bool is_text = type.coding == LabelCoding::text;
  if (is_text != (stored.type() == ValueType::text))
    return expected_found(is_text ? "text" : "a number", value_text(stored));
  if (is_text) {
    const std::string& text = stored.text();
    const bool one_character = !text.empty() && utf8_length(text) == text.size();
    return type.name != "char" || one_character ? "" : expected_found("one character", in_quotes(text));
  }
  const std::uint64_t largest =
      type.dtype == DType::boolean ? 1 : postcard::max_u64 >> (64 - dtype_bits(type.dtype));
  if (stored.unsigned_integer() <= largest) return "";
  return fmt::format("expected at most {}, found {}", largest, stored.unsigned_integer());
}

Tensor decode_labels(const List& stored, const LabelType& type) {
  if (type.optional) return decode_options(stored, without_option(type));
  if (type.coding == LabelCoding::text) {
    std::vector<std::string> texts;
    for (const Value& label : stored) texts.push_back(label.text());
    return Tensor(std::move(texts));
  }
  const std::size_t size = dtype_bits(type.dtype) / 8;
  const auto memory = allocate(type.dtype, {stored.size()});
  for (std::size_t i = 0; i < stored.size(); ++i) {
    std::uint64_t bits = stored[i].unsigned_integer();
    if (type.coding == LabelCoding::zigzag) bits = static_cast<std::uint64_t>(postcard::unzigzag(bits));
    // Tensors are little-endian, so an element of any width is the first bytes of the 64-bit number.
    std::memcpy(memory.get() + (i * size), &bits, size);
  }
  return {type.dtype, {stored.size()}, memory.get(), memory};
}

List encode_labels(const Tensor& labels, const LabelType& type) {
  if (type.optional) return encode_options(labels, without_option(type));
  if (type.coding == LabelCoding::text) {
    const auto texts = labels.values<std::string>();
    return {texts.begin(), texts.end()};
  }
  const std::size_t width = dtype_bits(type.dtype);
  List stored;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, labels.bytes().data() + (i * width / 8), width / 8);
    const std::int64_t with_sign = static_cast<std::int64_t>(bits << (64 - width)) >> (64 - width);
    stored.emplace_back(type.coding == LabelCoding::zigzag ? postcard::zigzag(with_sign) : bits);
  }
  return stored;
}

Tensor labels_of_type(const List& values, const LabelType& type) {
  List stored;
  for (const Value& value : values) stored.push_back(store(value, type));
  return decode_labels(stored, type);
}

}  // namespace modelkeep::rustyml
