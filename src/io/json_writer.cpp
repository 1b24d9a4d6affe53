#include "io/json_writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/dtype.h"
#include "core/text.h"
#include "io/elements.h"
#include "io/hex.h"
#include "io/json_text.h"
#include "io/leaves.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

/// Whether the value is written as a JSON list or object. Bytes become an object too.
bool holds_values(const Value& value) { return has_parts(value) || value.type() == ValueType::bytes; }

class JsonWriter {
 public:
  JsonWriter(const Value& root, ByteSink& sink, std::size_t spread_levels)
      : sink_(sink), progress_({{"", root}}), spread_levels_(spread_levels) {}

  void write(const Value& value) {
    switch (value.type()) {
      case ValueType::number: return write_number(exact_text(value.number()));
      case ValueType::text: return sink_.write_text(printable_json_string(value.text()));
      case ValueType::bytes: return write_hex(value.bytes());
      case ValueType::tensor: return write_tensor(value.tensor());
      case ValueType::list: return write_list(value.list());
      case ValueType::record: return write_record(value.record());
      case ValueType::tagged: return write_tagged(value.tagged());
      default: return sink_.write_text(value_text(value));
    }
  }

 private:
  /// `count` items between brackets, on one line or each on its own.
  void write_items(std::string_view brackets, std::size_t count, bool one_line,
                   FunctionRef<void(std::size_t)> item) {
    one_line = one_line || depth_ >= spread_levels_;
    sink_.write_text(brackets.substr(0, 1));
    ++depth_;
    indent_ += "  ";
    for (std::size_t index = 0; index < count; ++index) {
      if (index > 0) sink_.write_text(one_line ? ", " : ",");
      if (!one_line) sink_.write_text(indent_);
      item(index);
    }
    --depth_;
    indent_.resize(indent_.size() - 2);
    if (count > 0 && !one_line) sink_.write_text(indent_);
    sink_.write_text(brackets.substr(1));
  }

  void write_key(std::string_view name) { sink_.write_text(printable_json_string(name) + ": "); }

  void write_number(const std::string& text) {
    const bool finite = text != "NaN" && !text.ends_with("Infinity");
    sink_.write_text(finite ? text : '"' + text + '"');
  }

  void write_hex(std::span<const std::byte> bytes) {
    constexpr std::size_t step = 1U << 16U;
    sink_.write_text(R"({"hex": ")");
    for (std::size_t at = 0; at < bytes.size(); at += step)
      sink_.write_text(to_hex(text_of(bytes).substr(at, step)));
    sink_.write_text("\"}");
  }

  void write_list(const List& list) {
    write_items("[]", list.size(), std::ranges::none_of(list, holds_values),
                [&](std::size_t i) { write(list[i]); });
  }

  void write_record(const Record& record) {
    write_items("{}", record.size(), false, [&](std::size_t i) {
      write_key(record.begin()[i].name);
      write(record.begin()[i].value);
    });
  }

  void write_tagged(const Tagged& tagged) {
    sink_.write_text(fmt::format(R"({{"tag": {}, "value": )", printable_json_string(tagged.tag())));
    write(tagged.value());
    sink_.write_text("}");
  }

  void write_tensor(const Tensor& tensor) {
    sink_.write_text(fmt::format(R"({{"dtype": "{}", "shape": [{}], "values": )", dtype_name(tensor.dtype()),
                                 extents_text(tensor.shape())));
    const TensorView elements = as_real(tensor);
    std::size_t next = 0;
    if (elements.size() == 0) {
      sink_.write_text("[]");
    } else if (elements.dtype() == DType::text || is_real(elements.dtype())) {
      write_axis(elements, 0, next);
    } else {
      write_hex(elements.bytes());
      progress_.advance(elements.size());
    }
    sink_.write_text("}");
  }

  static std::string extents_text(const Shape& shape) {
    std::string text;
    for (const std::size_t extent : shape) text += (text.empty() ? "" : ", ") + std::to_string(extent);
    return text;
  }

  void write_axis(const TensorView& tensor, std::size_t axis, std::size_t& next) {
    if (axis < tensor.rank()) {
      write_items("[]", tensor.shape()[axis], axis + 1 == tensor.rank(),
                  [&](std::size_t /*index*/) { write_axis(tensor, axis + 1, next); });
      return;
    }
    if (tensor.dtype() == DType::text) {
      sink_.write_text(printable_json_string(tensor.values<std::string>()[next]));
    } else {
      write_number(exact_text(tensor, next));
    }
    ++next;
    progress_.advance();
  }

  ByteSink& sink_;
  ElementProgress progress_;
  std::size_t spread_levels_;
  std::size_t depth_ = 0;
  std::string indent_ = "\n";
};

}  // namespace

void write_json(const Value& value, ByteSink& sink, std::size_t spread_levels) {
  JsonWriter(value, sink, spread_levels).write(value);
  sink.write_text("\n");
}

}  // namespace modelkeep
