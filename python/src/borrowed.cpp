// PyTorch is asked through DLPack and Python, so this module needs none of its headers or libraries.

#include "borrowed.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "arrays.h"
#include "bindings.h"
#include "gil.h"
#include "modelkeep/state.h"
#include "text.h"
#include "values.h"
#include "work.h"

namespace modelkeep::python {
namespace {

constexpr const char* node_capsule = "modelkeep.borrowed";

DType dtype_of_numbers(const std::string& name) {
  const std::optional<DType> dtype = dtype_named(name);
  if (!dtype || dtype == DType::text) throw nb::type_error("expected a dtype of numbers");
  return *dtype;
}

nb::object interned(const char* name) { return nb::steal(PyUnicode_InternFromString(name)); }

/// The result of a call into PyTorch, which may run Python code and so let other threads run.
template <class Call>
nb::object answer_of(const Call& call) {
  PyObject* answer = may_switch_threads(call);
  if (answer == nullptr) throw nb::python_error();
  return nb::steal(answer);
}

nb::object attribute(nb::handle tensor, nb::handle name) {
  return answer_of([&] { return PyObject_GetAttr(tensor.ptr(), name.ptr()); });
}

nb::object result_of(nb::handle tensor, nb::handle method) {
  return answer_of([&] { return PyObject_CallMethodObjArgs(tensor.ptr(), method.ptr(), nullptr); });
}

/// Once a storage has been freed, PyTorch gives each of its views the address of its offset from a null
/// pointer.
bool has_no_memory(nb::handle tensor, std::uintptr_t address) {
  constexpr std::uintptr_t beyond_any_offset = std::uintptr_t{1} << 44U;
  if (address >= beyond_any_offset) return false;
  const auto count = [tensor](const char* method) {
    return nb::cast<std::uintptr_t>(result_of(tensor, interned(method)));
  };
  return address == 0 || address == count("storage_offset") * count("element_size");
}

}  // namespace

BorrowedTensors::BorrowedTensors(nb::object tensor_type, nb::object to_dlpack, nb::dict dtypes)
    : tensor_type_(std::move(tensor_type)),
      dtype_objects_(std::move(dtypes)),
      probe_(tensor_type_, std::move(to_dlpack)),
      dtype_name_(interned("dtype")),
      requires_grad_name_(interned("requires_grad")),
      is_neg_name_(interned("is_neg")),
      keeps_owners_(keep_alive(owners_)) {
  for (const auto [dtype, name] : dtype_objects_)
    dtypes_.emplace(dtype.ptr(), dtype_of_numbers(from_str(name)));
}

nb::object BorrowedTensors::add_if_ordinary(nb::handle value) {
  const std::size_t first = tensors_.size();
  if (!PyDict_CheckExact(value.ptr())) return append_if_ordinary(value) ? make_node({first}) : nb::none();
  std::vector<std::string> names;
  names.reserve(nb::len(value));
  for (const auto [key, item] : nb::borrow<nb::dict>(value)) {
    // PyTorch may let another thread run, which could take these two out of the dict.
    const nb::object name = nb::borrow(key);
    if (!PyUnicode_CheckExact(name.ptr()) || !append_if_ordinary(nb::borrow(item))) {
      tensors_.resize(first);
      return nb::none();
    }
    names.push_back(from_str(name));
  }
  return make_node({first, std::move(names)});
}

nb::object BorrowedTensors::add_memory(const std::string& dtype, Shape shape, std::uintptr_t address,
                                       nb::handle owner) {
  append(dtype_of_numbers(dtype), std::move(shape), address, owner);
  return make_node({tensors_.size() - 1});
}

nb::object BorrowedTensors::add_array(nb::handle node) {
  // The array's own owner takes the GIL when it is let go, which `copy` must not do. So it is kept until the
  // end.
  tensors_.push_back(arrays_.emplace_back(node_to_tensor(node, Hold::borrow)));
  return make_node({tensors_.size() - 1});
}

void BorrowedTensors::copy() {
  tensors_ = without_gil([&] { return copy_tensors(std::move(tensors_), Call::options(0)); });
  // The copies lie in order, except that a repeat has the address of the earlier one.
  may_share_memory_ =
      std::ranges::adjacent_find(tensors_, std::greater_equal(), &Tensor::data) != tensors_.end();
}

Value BorrowedTensors::take(nb::handle node) {
  const auto number = reinterpret_cast<std::uintptr_t>(PyCapsule_GetPointer(node.ptr(), node_capsule));
  if (number == 0) throw nb::python_error();
  auto& [first, names] = nodes_.at(number - 1);
  if (!names) return std::move(tensors_.at(first));
  Record record;
  for (std::size_t index = 0; index < names->size(); ++index)
    record.set(std::move((*names)[index]), std::move(tensors_.at(first + index)));
  return record;
}

// A capsule is the cheapest object that no other node can be mistaken for. Its pointer is the node's number.
nb::object BorrowedTensors::make_node(Node node) {
  nodes_.push_back(std::move(node));
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  PyObject* capsule = PyCapsule_New(reinterpret_cast<void*>(nodes_.size()), node_capsule, nullptr);
  if (capsule == nullptr) throw nb::python_error();
  return nb::steal(capsule);
}

bool BorrowedTensors::append_if_ordinary(nb::handle tensor) {
  if (!tensor.type().is(tensor_type_)) return false;
  const auto dtype = dtypes_.find(attribute(tensor, dtype_name_).ptr());
  if (dtype == dtypes_.end() || !attribute(tensor, requires_grad_name_).is(Py_False) ||
      !result_of(tensor, is_neg_name_).is(Py_False))
    return false;
  std::optional<RowMajorMemory> memory = probe_.locate(tensor);
  if (!memory || has_no_memory(tensor, memory->address)) return false;
  append(dtype->second, std::move(memory->shape), memory->address, tensor);
  return true;
}

void BorrowedTensors::append(DType dtype, Shape shape, std::uintptr_t address, nb::handle owner) {
  owners_.append(owner);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  Tensor tensor(dtype, std::move(shape), reinterpret_cast<const void*>(address), keeps_owners_);
  // `torch.frombuffer` can put a tensor at any address, and a copy is always aligned.
  const bool aligned = address % sizeof(double) == 0 || tensor.bytes().size() <= tensor.size() ||
                       address % (tensor.bytes().size() / tensor.size()) == 0;
  tensors_.emplace_back(aligned ? std::move(tensor) : Tensor(TensorView(tensor)));
}

void bind_borrowed(nb::module_& module) {
  nb::class_<BorrowedTensors>(module, "BorrowedTensors")
      .def(nb::init<nb::object, nb::object, nb::dict>())
      .def("add_if_ordinary", &BorrowedTensors::add_if_ordinary, nb::arg().none())
      .def("add_memory", &BorrowedTensors::add_memory)
      .def("add_array", &BorrowedTensors::add_array);
}

}  // namespace modelkeep::python
