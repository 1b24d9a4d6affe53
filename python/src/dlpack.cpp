#include "dlpack.h"

#include <nanobind/ndarray.h>

#include <utility>

#include "gil.h"

namespace modelkeep::python {
namespace {

using Description = nb::dlpack::dltensor;

/// The start of DLPackExchangeAPI, as major version 1 of DLPack lays it out.
struct ExchangeTable {
  std::uint32_t major_version;
  std::uint32_t minor_version;
  const void* older_table;
  void (*allocate)();
  void (*export_tensor)();
  void (*import_tensor)();
  /// Returns 0, or sets a Python error. The description is valid until Python code next runs. May be null.
  int (*describe)(void* tensor, void* description);
};

std::optional<RowMajorMemory> if_row_major(const Description& tensor) {
  if (tensor.device.device_type != nb::device::cpu::value) return std::nullopt;
  std::int64_t stride = 1;
  for (std::int32_t axis = tensor.ndim; tensor.strides != nullptr && axis-- > 0;) {
    if (tensor.shape[axis] == 0 || (tensor.shape[axis] > 1 && tensor.strides[axis] != stride))
      return std::nullopt;
    stride *= tensor.shape[axis];
  }
  return RowMajorMemory{reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset,
                        Shape(tensor.shape, tensor.shape + tensor.ndim)};
}

/// A library refuses to describe a sparse tensor, for example. Ctrl-C is no such refusal, and is passed on.
std::nullopt_t after_refusal() {
  if (PyErr_ExceptionMatches(PyExc_Exception) == 0) throw nb::python_error();
  PyErr_Clear();
  return std::nullopt;
}

}  // namespace

DlpackProbe::DlpackProbe(nb::handle tensor_type, nb::object to_dlpack) : to_dlpack_(std::move(to_dlpack)) {
  constexpr const char* table_name = "dlpack_exchange_api";
  const nb::object capsule = nb::getattr(tensor_type, "__dlpack_c_exchange_api__", nb::none());
  if (PyCapsule_IsValid(capsule.ptr(), table_name) == 0) return;
  const auto* table = static_cast<const ExchangeTable*>(PyCapsule_GetPointer(capsule.ptr(), table_name));
  if (table->major_version == 1) describe_ = table->describe;
}

std::optional<RowMajorMemory> DlpackProbe::locate(nb::handle tensor) const {
  if (describe_ != nullptr) {
    Description description;
    return describe_(tensor.ptr(), &description) == 0 ? if_row_major(description) : after_refusal();
  }
  const nb::object capsule = nb::steal(may_switch_threads(
      [&] { return PyObject_CallFunctionObjArgs(to_dlpack_.ptr(), tensor.ptr(), nullptr); }));
  // What the capsule points to begins with the description.
  const void* managed = capsule.is_valid() ? PyCapsule_GetPointer(capsule.ptr(), "dltensor") : nullptr;
  return managed != nullptr ? if_row_major(*static_cast<const Description*>(managed)) : after_refusal();
}

}  // namespace modelkeep::python
