#include "formats/safetensors/short_fields.h"

#include <fmt/format.h>

#include <new>

#include "formats/safetensors/json_input.h"
#include "io/json_text.h"

namespace modelkeep::safetensors {
namespace {

/// Copies the JSON that FlatFields made, and abbreviates it on the way. That JSON refers to the arrays in
/// their order, so counting the references gives their positions.
class Shortener {
 public:
  Shortener(std::string& out, const std::vector<Array>& arrays) : out_(out), arrays_(arrays) {}

  void add_fields(Json fields) {
    out_ += '[';
    Run run;
    const simdjson::dom::array list = fields.get_array().value_unsafe();
    for (const Json field : list) {
      const std::optional<std::size_t> skipped = skipped_by_name(field);
      if (skipped != run.skipped) end_run(run);
      if (skipped) {
        run.skipped = *skipped;
        ++run.count;
        ++next_;
      } else {
        add_pair(field, true);
      }
    }
    end_run(run);
    out_ += ']';
  }

 private:
  struct Run {
    std::size_t count = 0;
    std::size_t skipped = 0;
  };

  /// If the field holds a tensor whose array's name ends with the field's, how many bytes come before that.
  [[nodiscard]] std::optional<std::size_t> skipped_by_name(Json field) const {
    const auto name = json_as<std::string_view>(field.at(0));
    if (!name || !field.at(1)["tensor"].is_string()) return std::nullopt;
    const std::string& array = arrays_[next_].entry.name;
    return array.ends_with(*name) ? std::optional(array.size() - name->size()) : std::nullopt;
  }

  void separate() {
    if (out_.back() != '[') out_ += ',';
  }

  void end_run(Run& run) {
    if (run.count == 0) return;
    separate();
    out_ += fmt::format("[{},{},{}]", next_ - run.count, run.count, run.skipped);
    run.count = 0;
  }

  /// A name or a tag, and then a value.
  void add_pair(Json pair, bool in_list) {
    if (in_list) separate();
    out_ += '[';
    add_name(pair.at(0).value_unsafe());
    out_ += ',';
    add_value(pair.at(1).value_unsafe());
    out_ += ']';
  }

  void add_name(Json name) {
    const auto object = json_as<simdjson::dom::object>(name);
    if (!object) return add_as_is(name);
    for (const auto [key, value] : *object) {
      out_ += fmt::format(R"({}"{}":)", key == "hex" ? '{' : ',', key);
      key == "notes" ? add_fields(value) : add_as_is(value);
    }
    out_ += '}';
  }

  void add_value(Json json) {
    if (const auto list = json_as<simdjson::dom::array>(json)) {
      out_ += '[';
      for (const Json item : *list) {
        separate();
        add_value(item);
      }
      out_ += ']';
    } else if (const auto object = json_as<simdjson::dom::object>(json)) {
      out_ += fmt::format(R"({{"{}":)", object->begin().key());
      add_typed(object->begin().key(), object->begin().value());
      out_ += '}';
    } else {
      add_as_is(json);
    }
  }

  void add_typed(std::string_view type, Json json) {
    if (type == "record") {
      add_fields(json);
    } else if (type == "tagged") {
      add_pair(json, false);
    } else if (type == "tensor" || type == "bytes") {
      append_json_integer(out_, next_++);
    } else if (type == "text_tensor") {
      out_ += fmt::format("[{},{},{}]", simdjson::minify(json.at(0).value_unsafe()), next_, next_ + 1);
      next_ += 2;
    } else {
      add_as_is(json);
    }
  }

  /// simdjson would spell text and doubles in its own way.
  void add_as_is(Json json) {
    if (json.is_string()) {
      append_json_string(out_, json.get_string().value_unsafe());
    } else if (json.type() == simdjson::dom::element_type::DOUBLE) {
      append_json_number(out_, json.get_double().value_unsafe());
    } else {
      out_ += simdjson::minify(json);
    }
  }

  std::string& out_;
  const std::vector<Array>& arrays_;
  /// The position of the first array that has not been referred to yet.
  std::size_t next_ = 0;
};

}  // namespace

void append_short_fields(std::string& out, const FlatFields& flat) {
  simdjson::dom::parser parser;
  Json fields;
  // The text is our own, so only a lack of memory can make this fail.
  if (parser.parse(flat.fields_json).get(fields) != simdjson::SUCCESS) throw std::bad_alloc();
  Shortener(out, flat.arrays).add_fields(fields);
}

}  // namespace modelkeep::safetensors
