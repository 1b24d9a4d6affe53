// Reads and writes RustyML's network files. The `describe_*` functions spell out each format once, as calls
// on an `io` object. Given a LayerReader, those calls fill the layers from the bytes; given a LayerWriter,
// they write them.

#include "formats/rustyml_network/file_bytes.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "core/text.h"
#include "formats/rustyml/postcard.h"
#include "formats/rustyml_network/variants.h"

namespace modelkeep::rustyml_network {
namespace {

/// RustyML's own limit.
constexpr std::size_t max_sublayer_depth = 64;
/// A layer, array or axis can take one byte in the file but hundreds in memory, so their number is limited.
constexpr std::size_t max_entries = 1'000'000;

std::string too_many_entries() {
  return fmt::format("a network may have at most {} layers, arrays and build axes in all", max_entries);
}

class LayerReader {
 public:
  LayerReader(WeightReader& in, std::size_t deepest) : in_(&in), deepest_(deepest) {}

  FieldPath::Scope enter(std::string_view name) { return in_->enter(name); }
  void text(std::string_view field, std::string& value) { value = postcard::read_string(*in_, field); }
  void extent(std::size_t& value) { value = postcard::read_varint(*in_, "", any_extent / 2); }

  template <class T, class Describe>
  void option(std::string_view field, std::optional<T>& value, const Describe& describe) {
    if (postcard::read_option(*in_, field)) describe(value.emplace());
  }

  template <class T, class Describe>
  void list(std::string_view field, std::vector<T>& items, const Describe& describe) {
    const std::size_t start = in_->offset();
    const std::size_t count = postcard::read_count(*in_, field);
    if (count > max_entries - entries_) throw UnsupportedFormat(too_many_entries(), in_->place(field, start));
    entries_ += count;
    for (std::size_t index = 0; index < count; ++index) {
      const auto scope = in_->enter(field, index);
      describe(items.emplace_back());
    }
  }

  /// A list whose items start with a name that no other has.
  template <class T, class Describe>
  void named_list(std::string_view field, std::vector<T>& items, const Describe& describe) {
    std::unordered_set<std::string> names;
    list(field, items, [&](T& item) {
      const std::size_t start = in_->offset();
      text("name", item.name);
      if (!names.insert(item.name).second) in_->fail("name", start, in_quotes(item.name) + " is repeated");
      describe(item);
    });
  }

  void variant(Layer& layer, std::size_t count) {
    const std::size_t start = in_->offset();
    layer.variant = postcard::read_variant(*in_, "variant", count);
    const WeightVariant& variant = variants()[layer.variant];
    if (!may_use_variant(layer.type, layer.variant)) {
      in_->fail("variant", start,
                expected_found("the weights of " + layer.type, fmt::format("those of {}", variant.name)));
    }
    for (const ArraySlot& slot : variant.slots)
      layer.arrays.push_back({std::string(slot.name), is_usually_trainable(slot.name)});
  }

  void ndarray(const ArraySlot& slot, Tensor& values) {
    values = in_->take_tensor(slot.name, DType::f32, postcard::read_array_shape(*in_, slot.name, slot.rank));
  }

  void kind(bool& trainable) { trainable = postcard::read_variant(*in_, "kind", 2) == 0; }

  void shape_and_data(Tensor& values) {
    Shape shape(postcard::read_varint(*in_, "shape", max_rank));
    for (std::size_t& size : shape) size = postcard::read_varint(*in_, "shape", any_extent / 2);
    const std::size_t start = in_->offset();
    const std::uint64_t count = postcard::read_varint(*in_, "data");
    if (checked_product(shape) != count) {
      in_->fail("data", start,
                fmt::format("expected the element count of shape {}, found {}", shape_text(shape), count));
    }
    values = in_->take_tensor("data", DType::f32, std::move(shape));
  }

  void check_depth(std::size_t depth) const {
    if (depth <= deepest_) return;
    throw UnsupportedFormat(fmt::format("sublayers nest more than {} deep", deepest_),
                            {.offset = in_->offset()});
  }

 private:
  WeightReader* in_;
  std::size_t deepest_;
  std::size_t entries_ = 0;
};

class LayerWriter {
 public:
  explicit LayerWriter(ByteWriter& out) : out_(&out) {}

  FieldPath::Scope enter(std::string_view name) { return out_->enter(name); }
  void text(std::string_view field, const std::string& value) { postcard::write_string(*out_, field, value); }
  void extent(std::size_t value) {
    if (value > any_extent / 2) out_->refuse("", fmt::format("an extent of {} is too large", value));
    postcard::write_varint(*out_, value);
  }

  template <class T, class Describe>
  void option(std::string_view field, const std::optional<T>& value, const Describe& describe) {
    out_->flag(field, value.has_value());
    if (value) describe(*value);
  }

  template <class T, class Describe>
  void list(std::string_view field, const std::vector<T>& items, const Describe& describe) {
    entries_ += items.size();
    if (entries_ > max_entries) out_->refuse(field, too_many_entries());
    postcard::write_varint(*out_, items.size());
    for (std::size_t index = 0; index < items.size(); ++index) {
      const auto scope = out_->enter(field, index);
      describe(items[index]);
    }
  }

  template <class T, class Describe>
  void named_list(std::string_view field, const std::vector<T>& items, const Describe& describe) {
    list(field, items, [&](const T& item) {
      text("name", item.name);
      describe(item);
    });
  }

  void variant(const Layer& layer, std::size_t /*count*/) { postcard::write_varint(*out_, layer.variant); }
  void ndarray(const ArraySlot& slot, const Tensor& values) {
    postcard::write_array(*out_, slot.name, values, DType::f32, slot.rank);
  }
  void kind(bool trainable) { postcard::write_varint(*out_, trainable ? 0 : 1); }

  void shape_and_data(const Tensor& values) {
    postcard::write_varint(*out_, values.rank());
    for (const std::size_t size : values.shape()) extent(size);
    postcard::write_varint(*out_, values.size());
    out_->put(values.bytes());
  }

  /// Nothing to check: a model's validation already limits the depth.
  static void check_depth(std::size_t /*depth*/) {}

 private:
  ByteWriter* out_;
  std::size_t entries_ = 0;
};

/// A file of 0.13 differs from format 1 only in the bias of a convolution, which is a row instead of a
/// vector.
void describe_format1_layer(auto& io, auto& layer, int format) {
  io.text("type", layer.type);
  io.text("output_shape", layer.output_shape);
  io.variant(layer, format == headerless_format ? empty_variant + 1 : variants().size());
  const auto scope = io.enter("weights");
  const WeightVariant& variant = variants()[layer.variant];
  for (std::size_t index = 0; index < variant.slots.size(); ++index) {
    ArraySlot slot = variant.slots[index];
    if (format == headerless_format && slot.name == "bias" && variant.name != "DepthwiseConv2D")
      slot.rank = 2;
    io.ndarray(slot, layer.arrays[index].values);
  }
}

void describe_build_shape(auto& io, auto& shape) {
  io.list("axes", shape, [&](auto& axis) { io.option("", axis, [&](auto& extent) { io.extent(extent); }); });
}

template <class Io, class AnyLayer>
void describe_named_layer(Io& io, AnyLayer& layer, int format, std::size_t depth) {
  io.check_depth(depth);
  io.text("type", layer.type);
  io.option("build", layer.build, [&](auto& inputs) {
    io.list("build", inputs, [&](auto& shape) { describe_build_shape(io, shape); });
  });
  io.named_list("weights", layer.arrays, [&](auto& array) {
    io.kind(array.trainable);
    io.shape_and_data(array.values);
  });
  if (format < 4) return;
  io.named_list("sublayers", layer.sublayers,
                [&](AnyLayer& sublayer) { describe_named_layer(io, sublayer, format, depth + 1); });
}

void describe_layers(auto& io, auto& layers, int format) {
  io.list("layers", layers, [&](auto& layer) {
    if (format <= 1) {
      describe_format1_layer(io, layer, format);
    } else {
      describe_named_layer(io, layer, format, 0);
    }
  });
}

}  // namespace

int read_header(ByteReader& in) {
  if (!magic.starts_with(text_of(in.rest()).substr(0, magic.size()))) {
    throw UnsupportedFormat("not the magic of a RustyML network", in.place("magic", 0));
  }
  in.take("magic", magic.size());
  const std::uint64_t format = postcard::read_varint(in, "version", postcard::max_u32);
  if (format != 1 && format != 3 && format != 4) {
    const std::string_view cause = format == 2  ? ", which no release wrote"
                                   : format > 4 ? ", which is too new"
                                                : "";
    throw UnsupportedFormat(
        fmt::format("expected RustyML network format 1, 3 or 4, found {}{}", format, cause),
        in.place("version", magic.size()));
  }
  return static_cast<int>(format);
}

std::vector<Layer> read_layers(WeightReader& in, int format, std::size_t nesting) {
  // Each level of sublayers is two levels of records.
  LayerReader reader(in, std::min(max_sublayer_depth, nesting / 2));
  std::vector<Layer> layers;
  describe_layers(reader, layers, format);
  in.expect_end();
  return layers;
}

void write_file(ByteWriter& out, int format, const std::vector<Layer>& layers) {
  out.put(bytes_of(magic));
  postcard::write_varint(out, static_cast<std::uint64_t>(format));
  LayerWriter writer(out);
  describe_layers(writer, layers, format);
  out.flush();
}

bool is_headerless_network(std::span<const std::byte> head) {
  ByteReader in(head);
  try {
    const std::uint64_t layers = postcard::read_varint(in, "", max_entries);
    const std::string type = postcard::read_string(in, "");
    const std::string shape = postcard::read_string(in, "");
    const auto is_visible = [](char letter) { return letter >= ' ' && letter <= '~'; };
    const bool is_shape = shape == unknown_output_shape || (shape.starts_with('(') && shape.ends_with(')'));
    return layers > 0 && type.size() >= 3 && std::ranges::all_of(type + shape, is_visible) && is_shape;
  } catch (const CorruptFile&) {
    return false;
  }
}

}  // namespace modelkeep::rustyml_network
