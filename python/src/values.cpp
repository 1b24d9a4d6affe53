#include "values.h"

#include <nanobind/stl/vector.h>

#include <memory>

#include "modelkeep/detail/ties.h"
#include "modelkeep/error.h"
#include "modelkeep/state.h"
#include "text.h"

namespace modelkeep::python {
namespace {

DType raw_dtype_named(const std::string& name) {
  if (const auto dtype = dtype_named(name); dtype && !numpy_has(*dtype)) return *dtype;
  throw InvalidInput("expected a dtype that NumPy lacks, such as bf16, found " + name);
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

/// Makes the values of a tree's nodes.
struct TreeReader {
  Hold hold;
  /// For a state of PyTorch: what its capsules stand for.
  BorrowedTensors* borrowed = nullptr;

  [[nodiscard]] Record record(const nb::dict& tree) const {
    Record fields;
    for (const auto [name, node] : tree) fields.set(from_str(name), value(node));
    return fields;
  }

  [[nodiscard]] Value value(nb::handle node) const {
    if (borrowed != nullptr && nb::isinstance<nb::capsule>(node)) return borrowed->take(node);
    if (node.is_none()) return {};
    if (nb::isinstance<nb::bool_>(node)) return nb::cast<bool>(node);
    if (nb::isinstance<nb::int_>(node)) {
      std::int64_t integer = 0;
      return nb::try_cast(node, integer) ? Value(integer) : Value(nb::cast<std::uint64_t>(node));
    }
    if (is_array(node)) return to_tensor(node, hold);
    if (nb::isinstance<nb::float_>(node)) return nb::cast<double>(node);
    if (nb::isinstance<nb::str>(node)) return from_str(node);
    if (nb::isinstance<nb::dict>(node)) return record(nb::borrow<nb::dict>(node));
    if (nb::isinstance<nb::bytes>(node)) {
      const auto bytes = nb::borrow<nb::bytes>(node);
      const auto* first = static_cast<const std::byte*>(bytes.data());
      return Bytes(first, first + bytes.size());
    }
    if (nb::isinstance<nb::list>(node)) {
      List list;
      list.reserve(nb::len(node));
      for (const nb::handle item : nb::borrow<nb::list>(node)) list.push_back(value(item));
      return list;
    }
    const auto tuple = nb::cast<nb::tuple>(node);
    const std::string name = from_str(tuple[0]);
    if (name == "unsigned") return nb::cast<std::uint64_t>(tuple[1]);
    if (name == "tagged") return Tagged(from_str(tuple[1]), value(tuple[2]));
    if (name == "raw") return node_to_tensor(node, hold);
    throw nb::type_error("expected a tuple that begins with unsigned, tagged or raw");
  }
};

nb::dict to_dict(const Record& record, Access access) {
  nb::dict tree;
  for (const Field& field : record) tree[to_str(field.name)] = to_tree(field.value, access);
  return tree;
}

}  // namespace

Tensor node_to_tensor(nb::handle node, Hold hold) {
  if (is_array(node)) return to_tensor(node, hold);
  const auto raw = nb::cast<nb::tuple>(node);
  return from_raw(raw[1], raw[2], raw[3], hold);
}

Record to_record(const nb::dict& tree, Hold hold) { return TreeReader{hold}.record(tree); }

Record to_tied_record(const nb::dict& tree, BorrowedTensors& borrowed, Hold hold) {
  if (hold == Hold::copy) borrowed.copy();
  Record fields = TreeReader{hold, &borrowed}.record(tree);
  return borrowed.may_share_memory() ? tie_tensors(std::move(fields)) : std::move(fields);
}

nb::dict to_tree(const Record& record, Access access) {
  return detail::has_ties(record) ? to_dict(untie_tensors(record), access) : to_dict(record, access);
}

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
