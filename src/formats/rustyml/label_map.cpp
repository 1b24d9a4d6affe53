#include "formats/rustyml/label_map.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "core/buffer.h"
#include "core/dtype.h"
#include "core/text.h"
#include "formats/rustyml/postcard.h"

namespace modelkeep::rustyml {
namespace {

enum class Coding : std::uint8_t { varint, zigzag, byte, text };

struct LabelType {
  std::string_view name;
  DType dtype;
  Coding coding;
};

/// The first entry for each dtype is the one that is written.
constexpr std::array<LabelType, 13> label_types = {{
    {"String", DType::text, Coding::text},
    {"char", DType::text, Coding::text},
    {"bool", DType::boolean, Coding::byte},
    {"u8", DType::u8, Coding::byte},
    {"u16", DType::u16, Coding::varint},
    {"u32", DType::u32, Coding::varint},
    {"u64", DType::u64, Coding::varint},
    {"usize", DType::u64, Coding::varint},
    {"i8", DType::i8, Coding::byte},
    {"i16", DType::i16, Coding::zigzag},
    {"i32", DType::i32, Coding::zigzag},
    {"i64", DType::i64, Coding::zigzag},
    {"isize", DType::i64, Coding::zigzag},
}};

/// What is tried when no type is stated. Integers do not show their sign, so they stay unnamed.
constexpr std::array<LabelType, 3> unstated_types = {{
    {"", DType::u64, Coding::varint},
    {"", DType::u8, Coding::byte},
    label_types[0],
}};

const LabelType* type_for(DType dtype) {
  const auto* match = std::ranges::find(label_types, dtype, &LabelType::dtype);
  return match == label_types.end() ? nullptr : match;
}

/// A label as its text, or as the bytes of its element in a tensor.
std::string read_label(ByteReader& in, std::string_view name, const LabelType& type) {
  const std::size_t start = in.offset();
  if (type.coding == Coding::text) {
    std::string text = postcard::read_string(in, name);
    if (type.name == "char" && (text.empty() || utf8_length(text) != text.size())) {
      in.fail(name, start, expected_found("one character", in_quotes(text)));
    }
    return text;
  }
  const std::size_t bits = dtype_bits(type.dtype);
  std::uint64_t code = type.coding == Coding::byte
                           ? in.read<std::uint8_t>(name)
                           : postcard::read_varint(in, name, postcard::max_u64 >> (64 - bits));
  if (type.dtype == DType::boolean && code > 1)
    in.fail(name, start, fmt::format("expected 0 or 1, found {}", code));
  if (type.coding == Coding::zigzag) code = static_cast<std::uint64_t>(postcard::unzigzag(code));
  return std::string(text_of(std::as_bytes(std::span(&code, 1)).first(bits / 8)));
}

void write_label(ByteWriter& out, std::string_view name, const Tensor& labels, std::size_t index) {
  const Coding coding = type_for(labels.dtype())->coding;
  if (coding == Coding::text) {
    postcard::write_string(out, name, labels.values<std::string>()[index]);
    return;
  }
  const std::size_t bits = dtype_bits(labels.dtype());
  const auto element = labels.bytes().subspan(index * bits / 8, bits / 8);
  std::uint64_t code = 0;
  std::memcpy(&code, element.data(), element.size());
  if (coding == Coding::byte) {
    out.put(element);
  } else if (coding == Coding::varint) {
    postcard::write_varint(out, code);
  } else {
    const std::int64_t sign_extended = static_cast<std::int64_t>(code << (64 - bits)) >> (64 - bits);
    postcard::write_varint(out, postcard::zigzag(sign_extended));
  }
}

Tensor as_tensor(std::vector<std::string> labels, DType dtype) {
  if (dtype == DType::text) return Tensor(std::move(labels));
  const auto memory = allocate(dtype, {labels.size()});
  std::byte* next = memory.get();
  for (const std::string& label : labels) next = std::ranges::copy(bytes_of(label), next).out;
  return {dtype, {labels.size()}, memory.get(), memory};
}

Record read_label_map(ByteReader& in, std::string_view name, const LabelType& type) {
  // A label takes at least a byte as a key, as a code and in the Vec.
  const std::size_t size = postcard::read_count(in, name, 3);
  std::vector<std::string> labels(size);
  std::vector<bool> seen(size);
  std::vector<std::int64_t> order;
  while (order.size() < size) {
    std::string key = read_label(in, name, type);
    const std::size_t start = in.offset();
    const std::uint64_t code = postcard::read_varint(in, name, size - 1);
    if (seen[code]) in.fail(name, start, fmt::format("expected each code once, found {} twice", code));
    seen[code] = true;
    labels[code] = std::move(key);
    order.push_back(static_cast<std::int64_t>(code));
  }

  const std::size_t list_start = in.offset();
  if (const std::uint64_t listed = postcard::read_varint(in, name); listed != size) {
    in.fail(name, list_start,
            fmt::format("expected {}, as the map has, found {}", counted(size, "label"), listed));
  }
  for (std::size_t code = 0; code < size; ++code) {
    const std::size_t start = in.offset();
    if (read_label(in, name, type) != labels[code]) {
      in.fail(name, start, fmt::format("expected the label that the map gives code {}, found another", code));
    }
  }
  return {{"labels", as_tensor(std::move(labels), type.dtype)},
          {"order", Tensor(std::move(order))},
          {"type", type.name}};
}

class LabelMap final : public Wire {
 public:
  Value read(Reading& reading, std::string_view name) const override {
    if (!reading.label_type.empty()) {
      return read_label_map(reading.in, name,
                            *std::ranges::find(label_types, reading.label_type, &LabelType::name));
    }
    const ByteReader start = reading.in;
    std::optional<CorruptFile> furthest;
    for (const LabelType& type : unstated_types) {
      ByteReader trial = start;
      try {
        Record map = read_label_map(trial, name, type);
        reading.in = trial;
        return map;
      } catch (const CorruptFile& error) {
        if (trial.ran_out()) reading.in = trial;
        if (!furthest || error.place().offset > furthest->place().offset) furthest = error;
      }
    }
    throw CorruptFile(furthest->problem(), furthest->place());
  }

  void write(ByteWriter& out, std::string_view name, const Value& value) const override {
    const Tensor& labels = value.record().at("labels").tensor();
    postcard::write_varint(out, labels.size());
    for (const std::int64_t code : value.record().at("order").tensor().values<std::int64_t>()) {
      write_label(out, name, labels, static_cast<std::size_t>(code));
      postcard::write_varint(out, static_cast<std::uint64_t>(code));
    }
    postcard::write_varint(out, labels.size());
    for (std::size_t code = 0; code < labels.size(); ++code) write_label(out, name, labels, code);
  }
};

}  // namespace

WirePtr label_map() { return std::make_shared<LabelMap>(); }

std::string_view label_type_named(std::string_view name) {
  std::string names;
  for (const LabelType& type : label_types) {
    if (ascii_lower(type.name) == ascii_lower(name)) return type.name;
    names += fmt::format("{}{}", names.empty() ? "" : ", ", type.name);
  }
  throw UnsupportedFormat(expected_found("a KNN label type out of " + names, in_quotes(name)),
                          {.field = "type"});
}

std::string_view label_type_for(DType dtype) {
  const LabelType* type = type_for(dtype);
  return type == nullptr ? "" : type->name;
}

}  // namespace modelkeep::rustyml
