#include "formats/safetensors/flat_fields.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "core/saved_state.h"
#include "core/text.h"
#include "formats/safetensors/description.h"
#include "io/hex.h"
#include "io/json_text.h"
#include "modelkeep/error.h"
#include "modelkeep/file.h"

namespace modelkeep::safetensors {
namespace {

const Value* member_of(const Record& fields, std::string_view record, std::string_view name) {
  const Value* found = fields.find(record);
  return found != nullptr && found->type() == ValueType::record ? found->record().find(name) : nullptr;
}

/// Hugging Face's loaders take a file with no metadata for PyTorch's, but refuse one whose metadata has no
/// "format". A portable file always has metadata, so it needs that entry wherever they could use its arrays.
/// They cannot use GRX's, which have numbers for names.
bool lacks_format(std::string_view kind, const Record& fields) {
  if (kind != tensors_kind) return saved_state::holds_torch_tensors(fields);
  const Value* origin = member_of(fields, "origin", "format");
  return member_of(fields, metadata_field, format_key) == nullptr && (origin == nullptr || *origin != "grx");
}

/// Walks the fields, writing their JSON and collecting their arrays. An array is named after its dotted path,
/// but two paths can be spelled alike, and who keeps the name is known only once all have been seen. So the
/// JSON is first written with a gap wherever a name belongs, and the gaps are filled at the end.
class Flattener {
 public:
  explicit Flattener(FlatFields& flat) : flat_(flat) {}

  void build(std::string_view kind, const Record& fields, const Record& notes) {
    wants_format_ = lacks_format(kind, fields);
    if (!notes.empty()) unwritten_notes_ = R"(,"notes":)" + FlatFields("record", notes).fields_json;
    add_fields(fields, [&](const Field& field) {
      // A flat set of tensors keeps its own names and metadata, so that other programs find them unchanged.
      const bool special = kind == tensors_kind && field.value.type() == ValueType::record;
      if (special && field.name == tensors_field) return add_record(field.value.record(), 1);
      if (special && field.name == metadata_field) return add_metadata(field.value.record());
      add_under(field.name, field.value, 0);
    });
    if (wants_format_ && kind == tensors_kind) {
      append_added(metadata_field, R"({"record":[["format",)" + claim_format() + "]]}");
    } else if (wants_format_) {
      std::string name = "__format__";
      while (fields.contains(name)) name += '_';
      append_added(name, claim_format());
    }
    if (!unwritten_notes_.empty()) append_added("__notes__", "null");
    settle_names();
    fill_gaps();
  }

 private:
  void add_fields(const Record& record, FunctionRef<void(const Field&)> add_value) {
    json_ += '[';
    for (const Field& field : record) {
      json_ += &field == record.begin() ? "[" : ",[";
      add_name(field.name);
      json_ += ',';
      add_value(field);
      json_ += ']';
    }
    json_ += ']';
  }

  /// The first release refuses any key of the description, field or metadata entry that it does not know, but
  /// overlooks further keys in a name that is spelled in hex. So the notes go there, in the first name.
  void add_name(std::string_view name) {
    if (unwritten_notes_.empty()) return add_text(name);
    json_ += fmt::format(R"({{"hex":"{}"{}}})", to_hex(name), std::exchange(unwritten_notes_, {}));
  }

  void add_record(const Record& record, std::size_t depth) {
    json_ += R"({"record":)";
    add_fields(record, [&](const Field& field) { add_under(field.name, field.value, depth); });
    json_ += '}';
  }

  /// Text goes into the header's metadata, where other programs look for it. An entry that cannot stand
  /// there, such as one that is not UTF-8, is stored like any other field.
  void add_metadata(const Record& record) {
    json_ += R"({"record":)";
    add_fields(record, [&](const Field& field) {
      if (!fits_metadata(field)) return add_under(field.name, field.value, 1);
      flat_.metadata.emplace_back(field.name, field.value.text());
      json_ += R"({"metadata":)";
      append_json_string(json_, field.name);
      json_ += '}';
    });
    if (wants_format_) append_added(format_key, claim_format());
    json_ += '}';
  }

  /// Puts "format" in the metadata, and returns the JSON that refers to it.
  std::string claim_format() {
    wants_format_ = false;
    flat_.metadata.emplace_back(format_key, pytorch_format);
    return R"({"metadata":"format"})";
  }

  /// Version 1 demands a field for each metadata entry, even one that is no part of the model. So this adds a
  /// field to the list that was just closed, and marks its name. Releases that know the mark leave the field
  /// out. The first release overlooks it, and opens the file with one more field.
  void append_added(std::string_view name, std::string_view value) {
    json_.pop_back();
    if (json_.back() != '[') json_ += ',';
    json_ += fmt::format(R"([{{"hex":"{}","added":true{}}},{}]])", to_hex(name),
                         std::exchange(unwritten_notes_, {}), value);
  }

  void add_under(std::string_view step, const Value& value, std::size_t depth) {
    const std::size_t length = path_.size();
    path_ += is_utf8(step) ? std::string(step) : to_hex(step);
    path_ += '.';
    add(value, depth);
    path_.resize(length);
    check_header_size(json_.size() + name_bytes_);
  }

  void add(const Value& value, std::size_t depth) {
    switch (value.type()) {
      case ValueType::null:
      case ValueType::boolean:
      case ValueType::integer: json_ += value_text(value); break;
      case ValueType::unsigned_integer:
        json_ += fmt::format(R"({{"u64":{}}})", value.unsigned_integer());
        break;
      case ValueType::number: append_double(json_, value.number()); break;
      case ValueType::text: add_text(value.text()); break;
      case ValueType::bytes:
        json_ += R"({"bytes":)";
        add_array({DType::u8, {value.bytes().size()}, value.bytes().data()});
        json_ += '}';
        break;
      case ValueType::tensor: add_tensor(value.tensor()); break;
      case ValueType::list: add_list(value.list(), deeper(depth)); break;
      case ValueType::record: add_record(value.record(), deeper(depth)); break;
      case ValueType::tagged:
        json_ += R"({"tagged":[)";
        add_text(value.tagged().tag());
        json_ += ',';
        add(value.tagged().value(), deeper(depth));
        json_ += "]}";
        break;
    }
  }

  static std::size_t deeper(std::size_t depth) {
    if (depth >= Limits().nesting) {
      throw UnsupportedFormat(fmt::format("values are nested more than {} deep", Limits().nesting));
    }
    return depth + 1;
  }

  void add_list(const List& list, std::size_t depth) {
    json_ += '[';
    for (std::size_t index = 0; index < list.size(); ++index) {
      if (index > 0) json_ += ',';
      add_under(std::to_string(index), list[index], depth);
    }
    json_ += ']';
  }

  void add_text(std::string_view text) {
    if (is_utf8(text)) {
      append_json_string(json_, text);
    } else {
      json_ += fmt::format(R"({{"hex":"{}"}})", to_hex(text));
    }
  }

  void add_tensor(const Tensor& tensor) {
    if (tensor.dtype() != DType::text) {
      json_ += R"({"tensor":)";
      add_array(tensor);
      json_ += '}';
      return;
    }
    std::vector<std::uint64_t> offsets = {0};
    for (const std::string& text : tensor.values<std::string>())
      offsets.push_back(offsets.back() + text.size());
    std::vector<std::uint8_t> joined;
    joined.reserve(offsets.back());
    for (const std::string& text : tensor.values<std::string>())
      joined.insert(joined.end(), text.begin(), text.end());

    json_ += R"({"text_tensor":[)";
    append_shape(json_, tensor.shape());
    json_ += ',';
    add_array(flat_.packed_text.emplace_back(std::move(joined)), "bytes.");
    json_ += ',';
    add_array(flat_.packed_text.emplace_back(std::move(offsets)), "offsets.");
    json_ += "]}";
  }

  void add_array(const TensorView& tensor, std::string_view last_step = {}) {
    std::string name = path_;
    name += last_step;
    name.pop_back();
    name_bytes_ += name.size();
    gaps_.push_back(json_.size());
    const auto bytes = tensor.bytes();
    flat_.arrays.push_back(
        {{std::move(name), tensor.dtype(), tensor.shape(), 0, bytes.size()}, bytes.data()});
  }

  /// The first array to want a name gets it. The others then take the lowest free "name#2", "name#3"...
  void settle_names() {
    std::unordered_map<std::string_view, std::size_t> last_suffix = {{metadata_key, 1}};
    last_suffix.reserve(flat_.arrays.size() + 1);
    std::vector<std::string*> losers;
    for (Array& array : flat_.arrays) {
      if (!last_suffix.emplace(array.entry.name, 1).second) losers.push_back(&array.entry.name);
    }
    for (std::string* name : losers) {
      std::size_t& suffix = last_suffix.at(*name);
      const std::string wanted = *name;
      do {
        *name = fmt::format("{}#{}", wanted, ++suffix);
      } while (last_suffix.contains(*name));
      last_suffix.emplace(*name, 1);
    }
  }

  void fill_gaps() {
    std::string& out = flat_.fields_json;
    out.reserve(json_.size() + name_bytes_ + (2 * gaps_.size()));
    std::size_t copied = 0;
    for (std::size_t index = 0; index < gaps_.size(); ++index) {
      out.append(json_, copied, gaps_[index] - copied);
      append_json_string(out, flat_.arrays[index].entry.name);
      copied = gaps_[index];
    }
    out.append(json_, copied);
  }

  FlatFields& flat_;
  std::string json_;
  /// For each array, the position in `json_` where its name belongs.
  std::vector<std::size_t> gaps_;
  /// The path of the value being added, with a dot after each part, as in "layers.0.bias.".
  std::string path_;
  std::size_t name_bytes_ = 0;
  bool wants_format_ = false;
  std::string unwritten_notes_;
};

}  // namespace

FlatFields::FlatFields(std::string_view kind, const Record& fields, const Record& notes) {
  Flattener(*this).build(kind, fields, notes);
}

bool fits_metadata(const Field& field) {
  return field.value.type() == ValueType::text && is_utf8(field.name) && is_utf8(field.value.text()) &&
         field.name != checksum_key && field.name != description_key;
}

void append_double(std::string& out, double number) {
  if (std::isfinite(number)) {
    append_json_number(out, number);
  } else {
    out += fmt::format(R"({{"f64":"{}"}})", to_hex64(std::bit_cast<std::uint64_t>(number)));
  }
}

void append_shape(std::string& out, const Shape& shape) {
  out += '[';
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis > 0) out += ',';
    append_json_integer(out, shape[axis]);
  }
  out += ']';
}

void check_header_size(std::size_t bytes) {
  if (bytes <= Limits().header_bytes) return;
  throw UnsupportedFormat(
      fmt::format(
          "names, text and single values need more than the {} bytes that it can hold; keep bulk data in "
          "tensors or bytes",
          Limits().header_bytes),
      {.field = "header"});
}

}  // namespace modelkeep::safetensors
