#include "formats/rustyml/label_type.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/text.h"
#include "formats/rustyml/postcard.h"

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

}  // namespace

LabelType label_type_named(std::string_view name) {
  std::string names;
  for (const LabelType& type : label_types) {
    if (ascii_lower(type.name) == ascii_lower(name)) return type;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", type.name);
  }
  throw UnsupportedFormat(expected_found("a KNN label type out of " + names, in_quotes(name)),
                          {.field = "type"});
}

std::optional<LabelType> label_type_for(DType dtype) {
  const auto* match = std::ranges::find(label_types, dtype, &LabelType::dtype);
  return match == label_types.end() ? std::nullopt : std::optional(*match);
}

std::string label_problem(const Value& stored, const LabelType& type) {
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

}  // namespace modelkeep::rustyml
