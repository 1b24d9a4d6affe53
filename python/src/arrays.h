#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "modelkeep/tensor.h"

namespace modelkeep::python {

namespace nb = nanobind;

/// Whether a tensor may go on using an array's memory, which Python code can still change.
enum class Hold : std::uint8_t { borrow, copy };
enum class Access : std::uint8_t { read_only, writable };

void import_numpy();

[[nodiscard]] bool is_array(nb::handle object);
[[nodiscard]] bool numpy_has(DType dtype);
[[nodiscard]] std::optional<DType> dtype_named(std::string_view name);

/// Takes an array of numbers or of str objects, in any layout and byte order. An array that `to_array` made
/// read-only shows data that cannot change, so it is not copied even with `Hold::copy`.
[[nodiscard]] Tensor to_tensor(nb::handle array, Hold hold);

/// An owner for a Tensor that uses this object's memory.
[[nodiscard]] std::shared_ptr<const void> keep_alive(nb::object object);

/// An array that shares the tensor's data, except that text is copied into str objects. Ask for `writable`
/// only if nothing else uses that data.
[[nodiscard]] nb::object to_array(const Tensor& tensor, Access access);
/// A writable array with data of its own.
[[nodiscard]] nb::object copy_to_array(const TensorView& tensor);

/// The elements of an object array, in row-major order.
class Objects {
 public:
  explicit Objects(nb::handle array);
  /// Whether this is an array of Python objects.
  [[nodiscard]] static bool held_by(nb::handle array);
  [[nodiscard]] std::span<PyObject* const> cells() const { return cells_; }

 private:
  nb::object array_;
  std::span<PyObject* const> cells_;
};

}  // namespace modelkeep::python
