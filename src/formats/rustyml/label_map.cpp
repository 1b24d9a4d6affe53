#include "formats/rustyml/label_map.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/text.h"
#include "formats/rustyml/label_type.h"
#include "formats/rustyml/postcard.h"

namespace modelkeep::rustyml {
namespace {

Value read_label(ByteReader& in, std::string_view name, const LabelType& type) {
  if (type.optional && !postcard::read_option(in, name)) return {};
  const std::size_t start = in.offset();
  Value stored;
  switch (type.coding) {
    case LabelCoding::text: stored = postcard::read_string(in, name); break;
    case LabelCoding::byte: stored = in.read<std::uint8_t>(name); break;
    default: stored = postcard::read_varint(in, name);
  }
  if (std::string problem = label_problem(stored, type); !problem.empty())
    in.fail(name, start, std::move(problem));
  return stored;
}

void write_label(ByteWriter& out, std::string_view name, const Value& stored, const LabelType& type) {
  if (type.optional) out.flag(name, !stored.is_null());
  if (stored.is_null()) return;
  switch (type.coding) {
    case LabelCoding::text: postcard::write_string(out, name, stored.text()); break;
    case LabelCoding::byte: out.write(static_cast<std::uint8_t>(stored.unsigned_integer())); break;
    default: postcard::write_varint(out, stored.unsigned_integer());
  }
}

Record read_label_map(ByteReader& in, std::string_view name, const LabelType& type) {
  // Each label takes at least three bytes: one as a key, one as a code and one in the Vec.
  const std::size_t size = postcard::read_count(in, name, 3);
  List labels(size);
  std::vector<bool> seen(size);
  std::vector<std::int64_t> order;
  while (order.size() < size) {
    Value key = read_label(in, name, type);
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
  return {{"labels", decode_labels(labels, type)},
          {"order", Tensor(std::move(order))},
          {"type", type.full_name()}};
}

/// An Option or a tuple of small numbers also reads as text, but as text that nobody would use for a label.
bool is_believable_text(std::string_view label) {
  const auto is_control = [&](unsigned char byte) {
    const bool is_spacing = byte == '\t' || byte == '\n' || byte == '\r';
    return (byte < ' ' || byte == 0x7F) && !(is_spacing && label.size() > 1);
  };
  return std::ranges::none_of(label, is_control);
}

/// Tries each way of storing labels. Only text shows its type, since integers do not show their sign.
Record read_map_of_unstated_type(ByteReader& in, std::string_view name) {
  const ByteReader start = in;
  std::optional<CorruptFile> furthest;
  for (const std::string_view guess : {"u64", "u8", "String"}) {
    ByteReader trial = start;
    try {
      Record map = read_label_map(trial, name, label_type_named(guess));
      in = trial;
      if (guess != "String") return map.set("type", "");
      const auto texts = map.at("labels").tensor().values<std::string>();
      if (!std::ranges::all_of(texts, is_believable_text)) return map.set("type", "");
      if (std::ranges::all_of(texts, [](const std::string& text) { return text.size() <= 1; }))
        map.set("could_be_option", true);
      return map;
    } catch (const CorruptFile& error) {
      if (trial.ran_out()) in = trial;
      if (!furthest || error.place().offset > furthest->place().offset) furthest = error;
    }
  }
  throw CorruptFile(furthest->problem() +
                        "; if the labels are an Option, state their type as in --as 'KNN:Option<i32>' (the "
                        "`type` option of load)",
                    furthest->place());
}

class LabelMap final : public Wire {
 public:
  Value read(Attempt& attempt, std::string_view name) const override {
    if (attempt.label_type.empty()) return read_map_of_unstated_type(attempt.in, name);
    return read_label_map(attempt.in, name, label_type_named(attempt.label_type));
  }

  void write(ByteWriter& out, std::string_view name, const Value& value) const override {
    const Record& map = value.record();
    const LabelType type = label_type_named(map.at("type").text());
    const List labels = encode_labels(map.at("labels").tensor(), type);
    postcard::write_varint(out, labels.size());
    for (const std::int64_t code : map.at("order").tensor().values<std::int64_t>()) {
      write_label(out, name, labels[static_cast<std::size_t>(code)], type);
      postcard::write_varint(out, static_cast<std::uint64_t>(code));
    }
    postcard::write_varint(out, labels.size());
    for (const Value& label : labels) write_label(out, name, label, type);
  }
};

}  // namespace

WirePtr label_map() { return std::make_shared<LabelMap>(); }

}  // namespace modelkeep::rustyml
