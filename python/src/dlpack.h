#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <optional>

#include "modelkeep/tensor.h"

namespace modelkeep::python {

namespace nb = nanobind;

/// Where a row-major tensor lies in the CPU's memory.
struct RowMajorMemory {
  std::uintptr_t address = 0;
  Shape shape = {};
};

/// Asks a tensor library where its tensors lie, through DLPack, the interface by which such libraries share
/// memory. One such call costs a fraction of asking for the device, address, shape and strides in Python.
class DlpackProbe {
 public:
  /// Uses the table of C functions that `tensor_type` offers. An older library has none, and then
  /// `to_dlpack`, which wraps a tensor in a capsule, is called instead.
  DlpackProbe(nb::handle tensor_type, nb::object to_dlpack);

  /// Nothing if the tensor is on another device, has other strides, or is one that DLPack cannot describe.
  [[nodiscard]] std::optional<RowMajorMemory> locate(nb::handle tensor) const;

 private:
  int (*describe_)(void* tensor, void* description) = nullptr;
  nb::object to_dlpack_;
};

}  // namespace modelkeep::python
