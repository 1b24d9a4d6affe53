// Converts between NumPy arrays and Tensors, without a copy wherever that is safe. It uses NumPy's own C API,
// which passes an array several times faster than DLPack or the buffer protocol does. An array that shows a
// Tensor's data has a capsule as its base object, and the capsule holds the Tensor, so the data lives as long
// as the array.

#include "arrays.h"

#define NPY_NO_DEPRECATED_API NPY_1_23_API_VERSION
#include <numpy/arrayobject.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>

#include "gil.h"
#include "modelkeep/error.h"
#include "text.h"

namespace modelkeep::python {
namespace {

struct Counterpart {
  DType dtype;
  int type_number;
};

constexpr std::array<Counterpart, 14> counterparts = {{
    {DType::f64, NPY_FLOAT64},
    {DType::f32, NPY_FLOAT32},
    {DType::i64, NPY_INT64},
    {DType::i32, NPY_INT32},
    {DType::i16, NPY_INT16},
    {DType::i8, NPY_INT8},
    {DType::u64, NPY_UINT64},
    {DType::u32, NPY_UINT32},
    {DType::u16, NPY_UINT16},
    {DType::u8, NPY_UINT8},
    {DType::boolean, NPY_BOOL},
    {DType::f16, NPY_FLOAT16},
    {DType::c64, NPY_COMPLEX64},
    {DType::text, NPY_OBJECT},
}};

// The names of the capsules that keep a tensor alive behind an array.
constexpr const char* immutable_owner = "modelkeep.immutable";
constexpr const char* writable_owner = "modelkeep.writable";

PyArrayObject* numpy(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

const Counterpart& counterpart_of(nb::handle array) {
  if (!is_array(array)) throw nb::type_error("expected a NumPy array");
  const int type_number = PyArray_TYPE(numpy(array));
  auto found = std::ranges::find(counterparts, type_number, &Counterpart::type_number);
  if (found == counterparts.end()) {
    found = std::ranges::find_if(counterparts, [&](const Counterpart& counterpart) {
      return PyArray_EquivTypenums(type_number, counterpart.type_number) != 0;
    });
  }
  if (found != counterparts.end()) return *found;
  throw InvalidInput("expected an array of numbers or text, found " + from_str(nb::str(array.attr("dtype"))));
}

/// The array itself if it is row-major, aligned and little-endian, or else a copy that is.
nb::object in_plain_layout(nb::handle array, int type_number) {
  if (PyArray_ISCARRAY_RO(numpy(array))) return nb::borrow(array);
  return checked(may_switch_threads([&] {
    return PyArray_FromArray(numpy(array), PyArray_DescrFromType(type_number), NPY_ARRAY_CARRAY_RO);
  }));
}

/// The tensor whose immutable data this array shows all or part of, if there is one.
const Tensor* immutable_source(nb::handle array) {
  PyObject* base = array.ptr();
  while (base != nullptr && PyArray_Check(base)) base = PyArray_BASE(numpy(base));
  if (PyCapsule_IsValid(base, immutable_owner) == 0) return nullptr;
  return static_cast<const Tensor*>(PyCapsule_GetPointer(base, immutable_owner));
}

Tensor text_tensor(nb::handle array, Shape shape) {
  const Objects objects(array);
  std::vector<std::string> texts;
  texts.reserve(objects.cells().size());
  for (PyObject* cell : objects.cells()) {
    if (cell == nullptr || !PyUnicode_Check(cell))
      throw InvalidInput("expected an object array to hold only text");
    texts.push_back(from_str(cell));
  }
  return {std::move(texts), std::move(shape)};
}

/// An array of the tensor's dtype and shape over `data`. If that is null, NumPy allocates the memory.
nb::object new_array(const TensorView& tensor, const void* data, int flags) {
  const auto found = std::ranges::find(counterparts, tensor.dtype(), &Counterpart::dtype);
  if (found == counterparts.end()) {
    throw UnsupportedFormat("NumPy has no dtype for " + std::string(dtype_name(tensor.dtype())));
  }
  static_assert(sizeof(npy_intp) == sizeof(std::size_t));
  const auto* extents = reinterpret_cast<const npy_intp*>(tensor.shape().data());
  PyObject* array = PyArray_New(&PyArray_Type, static_cast<int>(tensor.rank()), extents, found->type_number,
                                nullptr, const_cast<void*>(data), 0, flags, nullptr);
  if (array == nullptr && PyErr_ExceptionMatches(PyExc_ValueError) != 0) {
    const nb::python_error error;
    throw UnsupportedFormat("NumPy cannot hold a tensor of this shape: " + from_str(nb::str(error.value())));
  }
  return checked(array);
}

/// Predicted labels repeat, so equal texts share one str object. Only the first few thousand are remembered.
void fill_with_text(nb::handle array, std::span<const std::string> texts) {
  constexpr std::size_t max_shared = 4096;
  std::unordered_map<std::string_view, nb::handle> made;
  auto** cell = static_cast<PyObject**>(PyArray_DATA(numpy(array)));
  for (const std::string& text : texts) {
    const auto found = made.find(text);
    nb::object str = found != made.end() ? nb::borrow(found->second) : nb::object(to_str(text));
    if (found == made.end() && texts.size() > 1 && made.size() < max_shared) made.emplace(text, str);
    Py_XDECREF(std::exchange(*cell, str.release().ptr()));
    ++cell;
  }
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

bool is_array(nb::handle object) { return PyArray_Check(object.ptr()); }

bool numpy_has(DType dtype) { return std::ranges::count(counterparts, dtype, &Counterpart::dtype) != 0; }

std::optional<DType> dtype_named(std::string_view name) {
  for (int code = 0; code <= static_cast<int>(DType::f4); ++code) {
    if (dtype_name(static_cast<DType>(code)) == name) return static_cast<DType>(code);
  }
  return std::nullopt;
}

Tensor to_tensor(nb::handle array, Hold hold) {
  const auto [dtype, type_number] = counterpart_of(array);
  const npy_intp* extents = PyArray_DIMS(numpy(array));
  Shape shape(extents, extents + PyArray_NDIM(numpy(array)));
  if (dtype == DType::text) return text_tensor(array, std::move(shape));

  nb::object plain = in_plain_layout(array, type_number);
  const void* data = PyArray_DATA(numpy(plain));
  if (hold == Hold::borrow) return {dtype, std::move(shape), data, keep_alive(std::move(plain))};
  if (const Tensor* source = immutable_source(plain)) {
    return {dtype, std::move(shape), data, std::make_shared<const Tensor>(*source)};
  }
  return Tensor(TensorView(dtype, std::move(shape), data));
}

std::shared_ptr<const void> keep_alive(nb::object object) {
  return {object.release().ptr(), [](PyObject* held) {
            const nb::gil_scoped_acquire gil;
            Py_DECREF(held);
          }};
}

nb::object copy_to_array(const TensorView& tensor) {
  nb::object array = new_array(tensor, nullptr, 0);
  if (tensor.dtype() == DType::text) {
    fill_with_text(array, tensor.values<std::string>());
  } else {
    std::ranges::copy(tensor.bytes(), static_cast<std::byte*>(PyArray_DATA(numpy(array))));
  }
  return array;
}

nb::object to_array(const Tensor& tensor, Access access) {
  const bool writable = access == Access::writable;
  if (tensor.dtype() == DType::text || tensor.size() == 0) {
    nb::object array = copy_to_array(tensor);
    if (!writable) PyArray_CLEARFLAGS(numpy(array), NPY_ARRAY_WRITEABLE);
    return array;
  }
  nb::object array = new_array(tensor, tensor.data(), writable ? NPY_ARRAY_CARRAY : NPY_ARRAY_CARRAY_RO);
  nb::capsule owner(new Tensor(tensor), writable ? writable_owner : immutable_owner,
                    [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  if (PyArray_SetBaseObject(numpy(array), owner.release().ptr()) != 0) throw nb::python_error();
  return array;
}

Objects::Objects(nb::handle array) : array_(checked(PyArray_NewCopy(numpy(array), NPY_CORDER))) {
  cells_ = {static_cast<PyObject**>(PyArray_DATA(numpy(array_))),
            static_cast<std::size_t>(PyArray_SIZE(numpy(array_)))};
}

bool Objects::held_by(nb::handle array) {
  return is_array(array) && PyArray_TYPE(numpy(array)) == NPY_OBJECT;
}

}  // namespace modelkeep::python
