#include "values.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <optional>
#include <unordered_map>

#include "modelkeep/error.h"
#include "modelkeep/state.h"
#include "text.h"

namespace modelkeep::python {
namespace {

std::optional<DType> dtype_named(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, DType> all;
    for (int code = 0; code <= static_cast<int>(DType::f4); ++code)
      all.emplace(dtype_name(static_cast<DType>(code)), static_cast<DType>(code));
    return all;
  }();
  const auto found = by_name.find(name);
  return found != by_name.end() ? std::optional(found->second) : std::nullopt;
}

DType raw_dtype_named(const std::string& name) {
  if (const auto dtype = dtype_named(name); dtype && !numpy_has(*dtype)) return *dtype;
  throw InvalidInput("expected a dtype that NumPy lacks, such as bf16, found " + name);
}

Tensor from_memory(const nb::tuple& node) {
  const auto dtype = dtype_named(nb::cast<std::string_view>(node[1]));
  if (!dtype || dtype == DType::text) throw nb::type_error("expected a dtype of numbers");
  const auto extents = nb::cast<nb::tuple>(node[2]);
  Shape shape(extents.size());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = nb::cast<std::size_t>(extents[axis]);
  return borrow_memory(*dtype, std::move(shape), nb::cast<std::uintptr_t>(node[3]), node[4]);
}

Tensor from_raw(nb::handle dtype_text, nb::handle shape, nb::handle array, Hold hold) {
  const DType dtype = raw_dtype_named(from_str(dtype_text));
  auto bytes = std::make_shared<const Tensor>(to_tensor(array, hold));
  // An array of bytes may start at an odd address, and a copy never does.
  if (dtype == DType::bf16 && reinterpret_cast<std::uintptr_t>(bytes->data()) % 2 != 0) {
    bytes = std::make_shared<const Tensor>(TensorView(*bytes));
  }
  Tensor tensor(dtype, nb::cast<Shape>(shape), bytes->data(), bytes);
  if (tensor.bytes().size() != bytes->bytes().size()) {
    throw ShapeMismatch("expected " + std::to_string(tensor.bytes().size()) +
                        " bytes for a tensor of this shape, found " + std::to_string(bytes->bytes().size()));
  }
  return tensor;
}

nb::tuple to_raw(const Tensor& tensor, Access access) {
  const Tensor bytes(DType::u8, {tensor.bytes().size()}, tensor.data(),
                     std::make_shared<const Tensor>(tensor));
  return nb::make_tuple("raw", to_str(dtype_name(tensor.dtype())), tensor.shape(), to_array(bytes, access));
}

Value to_value(nb::handle node, Hold hold);

Value from_tuple(const nb::tuple& node, Hold hold) {
  const auto name = nb::cast<std::string_view>(node[0]);
  if (name == "memory") return from_memory(node);
  if (name == "unsigned") return nb::cast<std::uint64_t>(node[1]);
  if (name == "tagged") return Tagged(from_str(node[1]), to_value(node[2], hold));
  if (name == "raw") return from_raw(node[1], node[2], node[3], hold);
  throw nb::type_error("expected a tuple that begins with memory, unsigned, tagged or raw");
}

Value to_value(nb::handle node, Hold hold) {
  if (nb::isinstance<nb::tuple>(node)) return from_tuple(nb::borrow<nb::tuple>(node), hold);
  if (node.is_none()) return {};
  if (is_array(node)) return to_tensor(node, hold);
  if (nb::isinstance<nb::bool_>(node)) return nb::cast<bool>(node);
  if (nb::isinstance<nb::float_>(node)) return nb::cast<double>(node);
  if (nb::isinstance<nb::str>(node)) return from_str(node);
  if (nb::isinstance<nb::dict>(node)) return to_record(nb::borrow<nb::dict>(node), hold);
  if (nb::isinstance<nb::int_>(node)) {
    std::int64_t integer = 0;
    return nb::try_cast(node, integer) ? Value(integer) : Value(nb::cast<std::uint64_t>(node));
  }
  if (nb::isinstance<nb::bytes>(node)) {
    const auto bytes = nb::borrow<nb::bytes>(node);
    const auto* first = static_cast<const std::byte*>(bytes.data());
    return Bytes(first, first + bytes.size());
  }
  List list;
  for (const nb::handle item : nb::cast<nb::list>(node)) list.push_back(to_value(item, hold));
  return list;
}

nb::dict to_dict(const Record& record, Access access) {
  nb::dict tree;
  for (const Field& field : record) tree[to_str(field.name)] = to_tree(field.value, access);
  return tree;
}

}  // namespace

Record to_record(const nb::dict& tree, Hold hold) {
  Record record;
  for (const auto [name, node] : tree) record.set(from_str(name), to_value(node, hold));
  return record;
}

nb::dict to_tree(const Record& record, Access access) { return to_dict(untie_tensors(record), access); }

nb::object to_tree(const Value& value, Access access) {
  switch (value.type()) {
    case ValueType::null: break;
    case ValueType::boolean: return nb::bool_(value.boolean());
    case ValueType::integer: return nb::int_(value.integer());
    case ValueType::unsigned_integer: return nb::make_tuple("unsigned", value.unsigned_integer());
    case ValueType::number: return nb::float_(value.number());
    case ValueType::text: return to_str(value.text());
    case ValueType::bytes: return nb::bytes(value.bytes().data(), value.bytes().size());
    case ValueType::record: return to_dict(value.record(), access);
    case ValueType::tagged:
      return nb::make_tuple("tagged", to_str(value.tagged().tag()), to_tree(value.tagged().value(), access));
    case ValueType::tensor:
      if (!numpy_has(value.tensor().dtype())) return to_raw(value.tensor(), access);
      return to_array(value.tensor(), access);
    case ValueType::list: {
      nb::list list;
      for (const Value& item : value.list()) list.append(to_tree(item, access));
      return list;
    }
  }
  return nb::none();
}

}  // namespace modelkeep::python
