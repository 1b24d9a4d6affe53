#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <span>

#include "modelkeep/tensor.h"

namespace modelkeep::python {

namespace nb = nanobind;

/// Whether a tensor may go on using an array's memory, which Python code can still change.
enum class Hold : std::uint8_t { borrow, copy };
enum class Access : std::uint8_t { read_only, writable };

void import_numpy();

[[nodiscard]] bool is_array(nb::handle object);
[[nodiscard]] bool numpy_has(DType dtype);

/// An array of any layout and byte order, of numbers or of str objects.
/// One that only shows a tensor's immutable data is never copied.
[[nodiscard]] Tensor to_tensor(nb::handle array, Hold hold);

/// Shares the tensor's data; text becomes str objects. `writable` is for data that nothing else uses.
[[nodiscard]] nb::object to_array(const Tensor& tensor, Access access);
/// A writable array with data of its own.
[[nodiscard]] nb::object copy_to_array(const TensorView& tensor);

/// The elements of an object array, in row-major order.
class Objects {
 public:
  explicit Objects(nb::handle array);
  [[nodiscard]] static bool held_by(nb::handle array);
  [[nodiscard]] std::span<PyObject* const> cells() const { return cells_; }

 private:
  nb::object array_;
  std::span<PyObject* const> cells_;
};

}  // namespace modelkeep::python
