// Nearly every tensor is pickled as a call whose arguments begin (storage, offset, shape, strides). The
// offset and the strides count elements.

#include "formats/pytorch/tensors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/sizes.h"
#include "core/text.h"
#include "formats/arrays/gatherer.h"
#include "formats/pickle/python_types.h"
#include "modelkeep/error.h"

namespace modelkeep::pytorch {
namespace {

using pickle::Node;
using pickle::Type;

constexpr std::string_view requires_grad_tag = "torch.requires_grad";

[[noreturn]] void refuse_tensor(std::string_view what) {
  throw CorruptFile(fmt::format("a tensor's {} is malformed", what));
}

/// PyTorch conjugates or negates a tensor by setting a flag, and saves the numbers as they were.
void read_flags(const Node& flags, arrays::View& view) {
  if (flags.type == Type::none) return;
  if (flags.type != Type::dict || flags.items.size() > 4) refuse_tensor("metadata");
  for (std::size_t key = 0; key < flags.items.size(); key += 2) {
    const Node& name = flags.at(key);
    if (!name.is_text("conj") && !name.is_text("neg"))
      throw UnsupportedFormat("a tensor has the unknown flag " + in_quotes(name.text));
    if (flags.at(key + 1).integer == 0) refuse_tensor("metadata");
    (name.text == "conj" ? view.conjugated : view.negated) = true;
  }
}

bool can_be_negated(const TorchDtype& dtype) {
  return dtype.holding == TorchDtype::as_pairs ||
         (dtype.holding == TorchDtype::as_it_is && !dtype.storage_class.empty() &&
          dtype.held_as != DType::boolean);
}

/// The axes by falling stride, for a view that fills its memory in another order than row-major, as one that
/// is channels-last does. Empty for any other. Python lays the tensor out so again, which fused optimisers
/// need.
Shape axis_order(const arrays::View& view) {
  if (arrays::is_contiguous(view) || std::ranges::count(view.shape, 0) > 0) return {};
  Shape order(view.shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](std::size_t axis) { return view.strides[axis]; });
  arrays::View reordered{view.type, {}, {}};
  for (const std::size_t axis : order) {
    reordered.shape.push_back(view.shape[axis]);
    reordered.strides.push_back(view.strides[axis]);
  }
  return arrays::is_contiguous(reordered) ? order : Shape();
}

bool is_empty_state(const Node& state) {
  return state.type == Type::none || (state.type == Type::dict && state.items.empty());
}

}  // namespace

TensorMaker::TensorMaker(pickle::Translator& translator) : translator_(translator) {
  const auto know = [&](std::string name, std::optional<Value> (TensorMaker::*make)(const Node&)) {
    translator.know_call(std::move(name),
                         [this, make](const pickle::Call& call) { return (this->*make)(*call.arguments); });
  };
  know("torch._utils._rebuild_tensor", &TensorMaker::dense);
  know("torch._utils._rebuild_tensor_v2", &TensorMaker::dense);
  know("torch._utils._rebuild_tensor_v3", &TensorMaker::dense_with_dtype);
  know("torch._utils._rebuild_qtensor", &TensorMaker::quantized);
  know("torch._utils._rebuild_parameter", &TensorMaker::parameter);
  know("torch._utils._rebuild_parameter_with_state", &TensorMaker::parameter);
  know("torch._tensor._rebuild_from_type_v2", &TensorMaker::with_class);
  know("torch._tensor._rebuild_from_type", &TensorMaker::with_class);
  translator.know_persistent_ids([this](const Node& id) { return persistent(id); });
  for (const char* name : {"Tensor", "storage.UntypedStorage", "storage._UntypedStorage", "per_tensor_affine",
                           "per_channel_affine", "per_channel_affine_float_qparams"}) {
    translator.know_name(fmt::format("torch.{}", name));
  }
  for (const TorchDtype& dtype : torch_dtypes()) {
    if (dtype.storage_class.empty()) continue;
    translator.know_name(fmt::format("torch.{}Storage", dtype.storage_class));
    translator.know_name(fmt::format("torch.cuda.{}Storage", dtype.storage_class));
  }
}

void TensorMaker::use(const SavedFile& file, arrays::ViewReader& reader) {
  file_ = &file;
  reader_ = &reader;
}

/// (storage, offset, shape, strides, requires_grad, hooks, flags). Older releases stop after 4 or 6.
std::optional<Value> TensorMaker::dense(const Node& arguments) {
  const std::size_t count = arguments.items.size();
  if (count != 4 && count != 6 && count != 7) return std::nullopt;
  Value tensor = strided(arguments, nullptr, 6);
  if (count == 4 || arguments.at(4).integer == 0) return tensor;
  return Tagged(std::string(requires_grad_tag), std::move(tensor));
}

/// (storage of bytes, offset, shape, strides, requires_grad, hooks, dtype, flags), perhaps without the flags.
std::optional<Value> TensorMaker::dense_with_dtype(const Node& arguments) {
  if (!arguments.is_tuple_of(7) && !arguments.is_tuple_of(8)) return std::nullopt;
  const Node& name = arguments.at(6);
  const TorchDtype* dtype = name.type == Type::global ? dtype_named(name.text) : nullptr;
  if (dtype == nullptr)
    throw UnsupportedFormat(fmt::format("a tensor of dtype {} cannot be held", in_quotes(name.text)));
  Value tensor = strided(arguments, dtype, 7);
  if (arguments.at(4).integer == 0) return tensor;
  return Tagged(std::string(requires_grad_tag), std::move(tensor));
}

/// (storage, offset, shape, strides, (scheme, scale, zero point, axis), requires_grad, hooks). Only a scheme
/// with a scale for each channel has the axis.
std::optional<Value> TensorMaker::quantized(const Node& arguments) {
  if (!arguments.is_tuple_of(7)) return std::nullopt;
  const Node& scheme = arguments.at(4);
  const bool whole = scheme.is_tuple_of(3) && scheme.at(0).text == "torch.per_tensor_affine";
  const bool by_channel = scheme.is_tuple_of(4) && scheme.at(0).text.starts_with("torch.per_channel_affine");
  if (!whole && !by_channel) return std::nullopt;
  Record parts;
  parts.set("values", strided(arguments, nullptr, any_extent));
  parts.set("scale", translator_.member("scale", scheme.at(1)));
  parts.set("zero_point", translator_.member("zero_point", scheme.at(2)));
  if (by_channel) parts.set("axis", translator_.member("axis", scheme.at(3)));
  return Tagged("torch.quantized", std::move(parts));
}

/// (tensor, requires_grad, hooks), and then perhaps the parameter's attributes.
std::optional<Value> TensorMaker::parameter(const Node& arguments) {
  if (!arguments.is_tuple_of(3) && !arguments.is_tuple_of(4)) return std::nullopt;
  if (arguments.is_tuple_of(4) && !is_empty_state(arguments.at(3))) dropped_attributes_ = true;
  return Tagged(arguments.at(1).integer != 0 ? "torch.parameter" : "torch.frozen_parameter",
                translator_.value(arguments.at(0)));
}

/// (function, class, the function's arguments, attributes), for a tensor that has attributes or is of a
/// subclass.
std::optional<Value> TensorMaker::with_class(const Node& arguments) {
  if (!arguments.is_tuple_of(4) || arguments.at(2).type != Type::tuple) return std::nullopt;
  const Node tensor{.type = Type::call,
                    .call = std::make_unique<pickle::Call>(pickle::Call{&arguments.at(0), &arguments.at(2)})};
  const Node& state = arguments.at(3);
  if (arguments.at(1).type == Type::global && arguments.at(1).text == "torch.Tensor") {
    if (!is_empty_state(state)) dropped_attributes_ = true;
    return translator_.value(tensor);
  }
  // What a subclass makes of its numbers is up to its own code, so it is inert data that holds the plain
  // tensor.
  const Node only_tensor{.type = Type::tuple, .items = {&tensor}};
  return translator_.inert_object({.callable = &arguments.at(1),
                                   .arguments = &only_tensor,
                                   .state = is_empty_state(state) ? nullptr : &state});
}

Value TensorMaker::persistent(const Node& id) {
  // The legacy form refers to the class of a module as ("module", class, file, source code).
  if (id.is_tuple_of(4) && id.at(0).is_text("module")) return translator_.value(id.at(1));
  const std::optional<Storage> storage = storage_of(id);
  if (!storage) throw UnsupportedFormat("the pickle refers to something outside it that is no storage");
  // A storage that was saved by itself becomes a tensor with one axis.
  const arrays::ElementType element = storage->dtype->element();
  return stored(*storage, *storage->dtype, {element, {storage->size / element.bytes}, {1}});
}

/// The tensor that the first four arguments describe. A null `dtype` means that of the storage.
Value TensorMaker::strided(const Node& arguments, const TorchDtype* dtype, std::size_t flags_at) {
  const Node& reference = arguments.at(0);
  const std::optional<Storage> storage =
      reference.type == Type::persistent ? storage_of(reference.at(0)) : std::nullopt;
  if (!storage) refuse_tensor("storage");
  if (dtype == nullptr) dtype = storage->dtype;
  std::optional<Shape> shape = shape_in(arguments.at(2));
  std::optional<Shape> strides = pickle::sizes_in(arguments.at(3));
  if (!shape || !strides || shape->size() != strides->size()) refuse_tensor("shape");
  const arrays::ElementType element = dtype->element();
  const Node& first = arguments.at(1);
  const std::optional<std::size_t> offset =
      checked_product(static_cast<std::size_t>(first.integer), element.bytes);
  if (first.type != Type::integer || first.integer < 0 || !offset) refuse_tensor("offset");

  arrays::View view{element, std::move(*shape), std::move(*strides), *offset};
  if (flags_at < arguments.items.size()) read_flags(arguments.at(flags_at), view);
  // Bits that are kept as they are cannot be conjugated, and a pair of numbers among them cannot be swapped.
  const bool needs_meaning = view.conjugated || (file_->big_endian && element.bytes > 2);
  if ((view.negated && !can_be_negated(*dtype)) || (needs_meaning && dtype->holding == TorchDtype::as_bits)) {
    throw UnsupportedFormat(
        fmt::format("a tensor of {} that is negated, conjugated or big-endian cannot be held", dtype->name));
  }
  return stored(*storage, *dtype, std::move(view));
}

Value TensorMaker::stored(const Storage& storage, const TorchDtype& dtype, arrays::View view) {
  const auto found = file_->storages.find(std::string(storage.key));
  if (found == file_->storages.end())
    throw CorruptFile(fmt::format("the storage {} is missing", in_quotes(storage.key)));
  const std::uint64_t size = reader_->part(found->second).size;
  if (size != storage.whole_size) {
    throw CorruptFile(fmt::format("the storage {}: {}", in_quotes(storage.key),
                                  expected_found(counted(storage.whole_size, "byte"), std::to_string(size))));
  }
  if (storage.size != storage.whole_size) {
    (void)arrays::checked_info(view, storage.size);
    view.offset += storage.offset;
  }
  view.type.big_endian = file_->big_endian;
  translator_.spend(pickle::value_bytes * (8 + view.shape.size()));
  // Two 4-bit numbers share a byte along the last axis, so without an axis they can only be kept as that
  // byte.
  const bool lone_byte = dtype.held_as == DType::f4 && view.shape.empty();
  if (lone_byte) view.type.dtype = DType::u8;
  const bool keeps_layout = dtype.holding != TorchDtype::quantized && dtype.held_as != DType::f4;
  const Shape order = keeps_layout ? axis_order(view) : Shape();

  Value tensor = reader_->add(found->second, std::move(view), translator_.path());
  if (dtype.holding == TorchDtype::as_bits || lone_byte)
    return Tagged(fmt::format("torch.view:{}", dtype.name), std::move(tensor));
  if (dtype.holding == TorchDtype::as_pairs) tensor = Tagged("torch.complex", std::move(tensor));
  if (order.empty()) return tensor;
  return Tagged(fmt::format("torch.axis_order:{}", fmt::join(order, ",")), std::move(tensor));
}

}  // namespace modelkeep::pytorch
