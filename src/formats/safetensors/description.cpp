// Reads the description of a portable file back into fields. JSON has fewer types than a Value, so any other
// is written as an object whose one key names the type, such as {"u64": 7} or {"tensor": "layers.0.bias"}. A
// record is a list of [name, value] pairs, which keeps its order. flat_fields.cpp writes this form,
// and short_fields.cpp adds the abbreviations of version 2.

#include "formats/safetensors/description.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/record_access.h"
#include "core/text.h"
#include "formats/safetensors/json_input.h"
#include "io/hex.h"
#include "modelkeep/error.h"

namespace modelkeep::safetensors {
namespace {

using simdjson::dom::element_type;
using JsonList = simdjson::dom::array;
using JsonObject = simdjson::dom::object;

/// Reads JSON of an expected form, or refuses the file.
class Expectations {
 public:
  explicit Expectations(ErrorPlace place) : place_(std::move(place)) {}

  template <class Failure = CorruptFile>
  [[noreturn]] void refuse(std::string problem) const {
    throw Failure(std::move(problem), place_);
  }

  [[noreturn]] void refuse_unknown(std::string_view what, std::string_view name) const {
    refuse<UnsupportedFormat>(
        fmt::format("unknown {} {}; a newer modelkeep may read it", what, in_quotes(name)));
  }

  template <class T>
  T present(std::optional<T> value, std::string_view expected) const {
    if (!value) refuse(fmt::format("expected {}", expected));
    return std::move(*value);
  }

  template <class T, class Element>
  T get(Element json, std::string_view expected) const {
    return present(json_as<T>(std::move(json)), expected);
  }

  template <std::size_t Size>
  std::array<Json, Size> items(Json json, std::string_view expected) const {
    const auto list = get<JsonList>(json, expected);
    if (list.size() != Size) refuse(fmt::format("expected {}", expected));
    std::array<Json, Size> items;
    auto* next = items.begin();
    for (const Json item : list) *next++ = item;
    return items;
  }

  void allow_keys(JsonObject object, std::initializer_list<std::string_view> allowed) const {
    std::vector<std::string_view> seen;
    for (const auto member : object) {
      if (std::ranges::count(allowed, member.key) == 0) refuse_unknown("key", member.key);
      if (std::ranges::count(seen, member.key) != 0) refuse(in_quotes(member.key) + " appears twice");
      seen.push_back(member.key);
    }
  }

  [[nodiscard]] double double_from_bits(Json json) const {
    constexpr std::string_view expected = "the bits of a double as 16 hex digits";
    return std::bit_cast<double>(present(from_hex64(get<std::string_view>(json, expected)), expected));
  }

 private:
  ErrorPlace place_;
};

/// Turns the description's JSON into Values. Each array and each metadata entry must be referred to exactly
/// once. One that no field held would be lost on saving, and one held many times would make a small file
/// costly.
class ValueReader {
 public:
  ValueReader(const Expectations& expect, const Header& header, TensorSource tensors, std::size_t max_nesting,
              bool is_short)
      : expect_(expect),
        header_(header),
        tensors_(tensors),
        max_nesting_(max_nesting),
        is_short_(is_short),
        used_(header.entries.size()) {
    if (header.metadata) unused_metadata_.insert(header.metadata->begin(), header.metadata->end());
  }

  Record read_fields(Json json) {
    Record fields = read_record(json, 0);
    if (const auto unused = std::find(used_.begin(), used_.end(), false); unused != used_.end()) {
      const Entry& entry = header_.entries[static_cast<std::size_t>(unused - used_.begin())];
      expect_.refuse("no field holds the tensor " + in_quotes(entry.name));
    }
    if (!unused_metadata_.empty()) {
      expect_.refuse("no field holds the metadata entry " + in_quotes(unused_metadata_.begin()->first));
    }
    return fields;
  }

 private:
  Value read(Json json, std::size_t depth) {
    switch (json.type()) {
      case element_type::NULL_VALUE: return {};
      case element_type::BOOL: return json.get_bool().value_unsafe();
      case element_type::INT64: return json.get_int64().value_unsafe();
      case element_type::DOUBLE: return json.get_double().value_unsafe();
      case element_type::STRING: return json.get_string().value_unsafe();
      case element_type::ARRAY: return read_list(json.get_array().value_unsafe(), deeper(depth));
      default: break;
    }
    const auto object = expect_.get<JsonObject>(json, "an integer to fit 64 signed bits");
    if (object.size() != 1) expect_.refuse("expected an object with one key, the type of its value");
    return read_typed(object.begin().key(), object.begin().value(), depth);
  }

  Value read_typed(std::string_view type, Json json, std::size_t depth) {
    if (type == "tensor") return take_tensor(json, false);
    if (type == "record") return read_record(json, deeper(depth));
    if (type == "u64") return expect_.get<std::uint64_t>(json, "an unsigned integer");
    if (type == "f64") return expect_.double_from_bits(json);
    if (type == "hex") return read_hex(json);
    if (type == "metadata") return take_metadata(json);
    if (type == "text_tensor") return read_text_tensor(json);
    if (type == "bytes") {
      const Tensor content = take_vector(json, DType::u8);
      return Bytes(content.bytes().begin(), content.bytes().end());
    }
    if (type != "tagged") expect_.refuse_unknown("type of value", type);
    const auto [tag, value] = expect_.items<2>(json, "a tag and a value");
    return Tagged(read_name(tag), read(value, deeper(depth)));
  }

  [[nodiscard]] std::size_t deeper(std::size_t depth) const {
    if (depth >= max_nesting_) {
      expect_.refuse<UnsupportedFormat>(fmt::format("values are nested more than {} deep", max_nesting_));
    }
    return depth + 1;
  }

  List read_list(JsonList items, std::size_t depth) {
    List list;
    list.reserve(items.size());
    for (const Json item : items) list.push_back(read(item, depth));
    return list;
  }

  Record read_record(Json json, std::size_t depth) {
    const auto fields = expect_.get<JsonList>(json, "a list of fields");
    // The items have not been checked yet. Records are seldom long unless they hold as many arrays.
    Record record = RecordAccess::with_room(std::min(fields.size(), header_.entries.size() - used_count_));
    for (const Json field : fields) {
      if (is_short_ && field.at(0).is_uint64()) {
        read_run(field, record);
        continue;
      }
      const auto [name, value] = expect_.items<2>(field, "a name and a value");
      if (name.is_string()) {
        add_field(record, name.get_string().value_unsafe(), read(value, depth));
      } else if (name.is_object() && name["added"].is_bool()) {
        skip_added(value, depth);
      } else {
        add_field(record, read_name(name), read(value, depth));
      }
    }
    return record;
  }

  void add_field(Record& record, std::string_view name, Value&& value) const {
    const std::size_t before = record.size();
    record.set(std::string(name), std::move(value));
    if (record.size() == before) expect_.refuse("the field " + in_quotes(name) + " appears twice");
  }

  /// A run is several fields that hold consecutive arrays, each named as the end of its array's name.
  void read_run(Json json, Record& record) {
    constexpr std::string_view expected = "a run to be three counts";
    const Shape run = expect_.present(json_counts(json), expected);
    if (run.size() != 3) expect_.refuse(fmt::format("expected {}", expected));
    const std::size_t skipped = run[2];
    for (std::size_t i = 0; i < run[1]; ++i) {
      Tensor tensor = take_entry(run[0] + i, false);
      const std::string_view name = header_.entries[run[0] + i].name;
      if (skipped > name.size())
        expect_.refuse(
            fmt::format("the name {} is shorter than {}", in_quotes(name), counted(skipped, "byte")));
      add_field(record, name.substr(skipped), std::move(tensor));
    }
  }

  /// An added field is no part of the model. It only holds metadata that was written for other programs.
  void skip_added(Json json, std::size_t depth) {
    const std::size_t before = used_count_;
    read(json, depth);
    if (used_count_ != before) expect_.refuse("an added field holds a tensor");
  }

  [[nodiscard]] std::string read_name(Json json) const {
    if (const auto text = json_as<std::string_view>(json)) return std::string(*text);
    return read_hex(expect_.get<Json>(json["hex"], "a name"));
  }

  [[nodiscard]] std::string read_hex(Json json) const {
    return expect_.present(from_hex(expect_.get<std::string_view>(json, "hex digits")), "hex digits");
  }

  Value take_metadata(Json json) {
    const auto key = expect_.get<std::string_view>(json, "a metadata key");
    const auto entry = unused_metadata_.extract(key);
    if (entry.empty()) expect_.refuse("the metadata entry " + in_quotes(key) + " is missing or used twice");
    return entry.mapped();
  }

  Tensor take_tensor(Json json, bool needs_values) {
    if (is_short_ && json.is_uint64()) return take_entry(json.get_uint64().value_unsafe(), needs_values);
    const auto name = expect_.get<std::string_view>(json, "the name of a tensor");
    const auto entry = header_.find(name, likely_next_);
    if (!entry) refuse_reference(in_quotes(name));
    return take_entry(*entry, needs_values);
  }

  Tensor take_entry(std::size_t entry, bool needs_values) {
    if (entry >= used_.size()) refuse_reference(std::to_string(entry));
    if (used_[entry]) refuse_reference(in_quotes(header_.entries[entry].name));
    used_[entry] = true;
    ++used_count_;
    likely_next_ = entry + 1;
    return tensors_(entry, needs_values);
  }

  [[noreturn]] void refuse_reference(const std::string& tensor) const {
    expect_.refuse("the tensor " + tensor + " is missing or used twice");
  }

  Tensor take_vector(Json json, DType dtype) {
    Tensor tensor = take_tensor(json, true);
    if (tensor.dtype() != dtype || tensor.rank() != 1) {
      expect_.refuse(expected_found(fmt::format("a vector of {}", dtype_name(dtype)), tensor_text(tensor)));
    }
    return tensor;
  }

  Tensor read_text_tensor(Json json) {
    const auto [extents, bytes_name, offsets_name] = expect_.items<3>(json, "a shape and two tensor names");
    Shape shape = expect_.present(json_counts(extents), "the shape of a text tensor");
    const Tensor bytes = take_vector(bytes_name, DType::u8);
    const Tensor offsets = take_vector(offsets_name, DType::u64);
    const std::string_view joined = text_of(bytes.bytes());
    const auto starts = offsets.values<std::uint64_t>();
    if (starts.empty() || checked_product(shape) != starts.size() - 1 || starts.front() != 0 ||
        starts.back() != joined.size() || !std::ranges::is_sorted(starts)) {
      expect_.refuse(fmt::format("expected the offsets of text {} to rise from 0 to {}", shape_text(shape),
                                 joined.size()));
    }
    std::vector<std::string> texts;
    texts.reserve(starts.size() - 1);
    for (std::size_t i = 1; i < starts.size(); ++i)
      texts.emplace_back(joined.substr(starts[i - 1], starts[i] - starts[i - 1]));
    return {std::move(texts), std::move(shape)};
  }

  const Expectations& expect_;
  const Header& header_;
  TensorSource tensors_;
  std::size_t max_nesting_;
  bool is_short_;
  std::vector<bool> used_;
  std::size_t used_count_ = 0;
  /// Fields usually refer to the arrays in the header's order, so the next one is tried before any search.
  std::size_t likely_next_ = 0;
  std::unordered_map<std::string_view, std::string_view> unused_metadata_;
};

JsonObject root_of(const Expectations& expect, const ParsedJson& description) {
  if (description.error != simdjson::SUCCESS)
    expect.refuse(fmt::format("not JSON: {}", simdjson::error_message(description.error)));
  return expect.get<JsonObject>(description.tree.root(), "an object");
}

ParsedJson parse_description(const std::string& text) {
  simdjson::dom::parser parser;
  const simdjson::padded_string padded(text);
  if (padded.data() == nullptr) throw std::bad_alloc();
  return {parser, padded};
}

/// The notes stand beside the name of the first field; flat_fields.cpp says why. They refer to no array.
Record notes_among(const Expectations& expect, Json fields, std::size_t max_nesting) {
  const std::optional<Json> notes = json_as<Json>(fields.at(0).at(0)["notes"]);
  if (!notes) return {};
  const Header no_arrays;
  const auto no_tensor = [](std::size_t /*entry*/, bool /*needs_values*/) { return Tensor(); };
  return ValueReader(expect, no_arrays, no_tensor, max_nesting, false).read_fields(*notes);
}

CheckpointInfo read_checkpoint_info(const Expectations& expect, Json json) {
  const auto object = expect.get<JsonObject>(json, "checkpoint to be an object");
  expect.allow_keys(object, {"step", "metric"});
  CheckpointInfo checkpoint{.step = expect.get<std::uint64_t>(object["step"], "step to be a count")};
  if (const auto metric = json_as<Json>(object["metric"])) {
    checkpoint.metric = metric->is_number()
                            ? metric->get_double().value_unsafe()
                            : expect.double_from_bits(expect.get<Json>((*metric)["f64"], "a metric"));
  }
  return checkpoint;
}

void assign_checksums(const Expectations& expect, JsonObject checksums, Header& header) {
  std::size_t assigned = 0;
  for (const auto [name, digits] : checksums) {
    const auto entry = header.find(name, assigned);
    if (!entry || header.entries[*entry].checksum) expect.refuse("a stray checksum for " + in_quotes(name));
    constexpr std::string_view expected = "a checksum of 16 hex digits";
    header.entries[*entry].checksum =
        expect.present(from_hex64(expect.get<std::string_view>(digits, expected)), expected);
    ++assigned;
  }
  if (assigned != header.entries.size()) {
    expect.refuse(expected_found(counted(header.entries.size(), "checksum"), std::to_string(assigned)));
  }
}

/// In version 2 the checksums stand side by side in one text, in the header's order.
void assign_checksums(const Expectations& expect, std::string_view digits, Header& header) {
  const std::string expected = counted(header.entries.size(), "checksum") + " of 16 hex digits";
  if (digits.size() != hex64_digits * header.entries.size()) expect.refuse("expected " + expected);
  for (Entry& entry : header.entries) {
    entry.checksum = expect.present(from_hex64(digits.substr(0, hex64_digits)), expected);
    digits.remove_prefix(hex64_digits);
  }
}

}  // namespace

struct Description::Document {
  Expectations expect;
  const Header& header;
  std::size_t max_nesting;
  Json fields = {};
};

Description::Description(Header& header, std::string file, std::size_t max_nesting)
    : document_(new Document{Expectations({std::move(file), prefix_bytes, "header: description"}), header,
                             max_nesting}) {
  const Expectations& expect = document_->expect;
  const JsonObject root = root_of(expect, *header.description);

  version_ = expect.get<std::uint64_t>(root["version"], "a version");
  if (version_ != portable_version && version_ != short_version) {
    expect.refuse<UnsupportedFormat>(fmt::format(
        "the file is of version {}, and this release reads versions {} and {}; a newer modelkeep may read it",
        version_, portable_version, short_version));
  }
  expect.allow_keys(root, {"version", "kind", "checkpoint", "fields", "checksums"});
  kind_ = expect.get<std::string_view>(root["kind"], "kind to be text");
  if (const auto checkpoint = json_as<Json>(root["checkpoint"]))
    checkpoint_ = read_checkpoint_info(expect, *checkpoint);
  document_->fields = expect.get<Json>(root["fields"], "fields");
  if (version_ == short_version) {
    assign_checksums(expect, expect.get<std::string_view>(root["checksums"], "checksums to be text"), header);
  } else {
    assign_checksums(expect, expect.get<JsonObject>(root["checksums"], "checksums to be an object"), header);
  }
}

Description::~Description() = default;

Record Description::fields(TensorSource tensors) const {
  return ValueReader(document_->expect, document_->header, tensors, document_->max_nesting,
                     version_ == short_version)
      .read_fields(document_->fields);
}

Record Description::notes() const {
  return notes_among(document_->expect, document_->fields, document_->max_nesting);
}

Record read_notes(const std::string& description, ErrorPlace place, std::size_t max_nesting) {
  const Expectations expect(std::move(place));
  const ParsedJson parsed = parse_description(description);
  return notes_among(expect, expect.get<Json>(root_of(expect, parsed)["fields"], "fields"), max_nesting);
}

Record read_fields(const std::string& description, const Header& arrays, TensorSource tensors,
                   ErrorPlace place, std::size_t max_nesting) {
  const Expectations expect(std::move(place));
  const ParsedJson parsed = parse_description(description);
  const Json fields = expect.get<Json>(root_of(expect, parsed)["fields"], "fields");
  return ValueReader(expect, arrays, tensors, max_nesting, false).read_fields(fields);
}

}  // namespace modelkeep::safetensors
