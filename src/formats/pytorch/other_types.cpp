#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "formats/pickle/python_types.h"
#include "formats/pytorch/tensors.h"

namespace modelkeep::pytorch {
namespace {

using pickle::Call;
using pickle::Node;
using pickle::Translator;
using pickle::Type;

constexpr std::string_view layout_lookup = "torch.serialization._get_layout";

/// Such as "cuda:1", from the arguments ("cuda", 1).
std::optional<std::string> device_text(const Node& arguments) {
  constexpr std::size_t longest = 32;
  if (arguments.items.empty() || !arguments.at(0).is_text() || arguments.at(0).text.size() > longest)
    return std::nullopt;
  if (arguments.is_tuple_of(1)) return std::string(arguments.at(0).text);
  if (!arguments.is_tuple_of(2) || arguments.at(1).type != Type::integer) return std::nullopt;
  return fmt::format("{}:{}", arguments.at(0).text, arguments.at(1).integer);
}

std::optional<Value> device_value(Translator& /*translator*/, const Call& call) {
  const std::optional<std::string> device = device_text(*call.arguments);
  return device ? std::optional<Value>(Tagged("torch.device", *device)) : std::nullopt;
}

std::optional<Value> size_value(Translator& translator, const Call& call) {
  if (!call.arguments->is_tuple_of(1) || !call.arguments->at(0).is_sequence()) return std::nullopt;
  const pickle::Nodes& sizes = call.arguments->at(0).items;
  if (!std::ranges::all_of(sizes, [](const Node* size) { return size->type == Type::integer; }))
    return std::nullopt;
  return Tagged("torch.size", translator.list(sizes));
}

/// A call with a device, whose state is (seed, offset, the bytes of `get_state`). Those bytes hold the other
/// two.
std::optional<Value> generator_value(Translator& translator, const Call& call) {
  const Node* where =
      call.arguments->is_tuple_of(1) ? call.arguments->at(0).arguments_of("torch.device") : nullptr;
  const std::optional<std::string> device = where == nullptr ? std::nullopt : device_text(*where);
  if (!device || call.state == nullptr || !call.state->is_tuple_of(3)) return std::nullopt;
  return Tagged("torch.generator",
                Record{{"device", *device}, {"state", translator.member("state", call.state->at(2))}});
}

/// (layout, (indices, values, shape, is coalesced)), whose last member older releases lack. For the
/// compressed layouts it is (layout, (compressed indices, plain indices, values, shape)).
std::optional<Value> sparse_value(Translator& translator, const Call& call) {
  constexpr auto compressed_layouts = std::to_array<std::string_view>(
      {"torch.sparse_csr", "torch.sparse_csc", "torch.sparse_bsr", "torch.sparse_bsc"});
  const Node* lookup =
      call.arguments->is_tuple_of(2) ? call.arguments->at(0).arguments_of(layout_lookup) : nullptr;
  if (lookup == nullptr || !lookup->is_tuple_of(1)) return std::nullopt;
  const std::string_view layout = lookup->at(0).text;
  const Node& data = call.arguments->at(1);
  const bool coordinates = layout == "torch.sparse_coo" && (data.is_tuple_of(3) || data.is_tuple_of(4));
  const bool compressed = std::ranges::count(compressed_layouts, layout) > 0 && data.is_tuple_of(4);
  const std::optional<Shape> shape =
      coordinates || compressed ? shape_in(data.at(coordinates ? 2 : 3)) : std::nullopt;
  if (!shape) return std::nullopt;

  translator.spend(pickle::value_bytes * shape->size());
  Record parts{{"layout", layout.substr(layout.find('.') + 1)}, {"shape", pickle::list_of_sizes(*shape)}};
  const auto add = [&](const char* name, std::size_t index) {
    parts.set(name, translator.member(name, data.at(index)));
  };
  add(coordinates ? "indices" : "compressed_indices", 0);
  if (compressed) add("plain_indices", 1);
  add("values", coordinates ? 1 : 2);
  if (coordinates) parts.set("coalesced", data.is_tuple_of(4) && data.at(3).integer != 0);
  return Tagged("torch.sparse", std::move(parts));
}

}  // namespace

std::optional<Shape> shape_in(const Node& node) {
  const Node* arguments = node.arguments_of("torch.Size");
  return pickle::sizes_in(arguments != nullptr && arguments->is_tuple_of(1) ? arguments->at(0) : node);
}

void know_other_types(Translator& translator) {
  const auto know = [&](std::string name, std::optional<Value> (*make)(Translator&, const Call&),
                        bool state) {
    translator.know_call(std::move(name),
                         [make, &translator](const Call& call) { return make(translator, call); },
                         {.state = state});
  };
  know("torch.Size", size_value, false);
  know("torch.device", device_value, false);
  know("torch._C.Generator", generator_value, true);
  know("torch._utils._rebuild_sparse_tensor", sparse_value, false);
  translator.know_name(std::string(layout_lookup));
  const auto know_dtype = [&](std::string_view name) {
    translator.know_name(fmt::format("torch.{}", name), Tagged("torch.dtype", name));
  };
  for (const TorchDtype& dtype : torch_dtypes()) know_dtype(dtype.name);
  // A file may mention these, though PyTorch saves no tensor of them.
  for (int bits = 1; bits < 8; ++bits) {
    know_dtype(fmt::format("int{}", bits));
    know_dtype(fmt::format("uint{}", bits));
  }
}

}  // namespace modelkeep::pytorch
