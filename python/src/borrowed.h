#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "dlpack.h"
#include "modelkeep/record.h"

namespace modelkeep::python {

namespace nb = nanobind;

/// The tensors of one PyTorch state, gathered while _encoder.py walks it. Each `add` returns a node for the
/// tree (see values.h): a capsule that only this object can read.
///
/// A state may have a hundred thousand tensors, and training waits while `save_async` looks at them. That is
/// why the ordinary ones are examined here and not in Python, and why all are kept in one flat list: they can
/// then be copied before the record is built, which is built only once.
class BorrowedTensors {
 public:
  /// `dtypes` maps each of PyTorch's dtypes that is stored as it is to the name of a DType.
  BorrowedTensors(nb::object tensor_type, nb::object to_dlpack, nb::dict dtypes);

  /// Takes a tensor that lies in memory as a file stores it, or a dict that maps text to such tensors.
  /// Returns None for any other value.
  [[nodiscard]] nb::object add_if_ordinary(nb::handle value);
  /// Takes the row-major memory at `address`, which `owner` keeps alive.
  [[nodiscard]] nb::object add_memory(const std::string& dtype, Shape shape, std::uintptr_t address,
                                      nb::handle owner);
  /// Takes an array of NumPy, or a "raw" node.
  [[nodiscard]] nb::object add_array(nb::handle node);

  /// Replaces the tensors by copies, so that PyTorch may change its own.
  void copy();
  /// False only if it is known that no two of the tensors are the same memory.
  [[nodiscard]] bool may_share_memory() const { return may_share_memory_; }
  /// Moves the value of a node out of this object.
  [[nodiscard]] Value take(nb::handle node);

 private:
  /// What a node stands for: the tensor at `first`, or a record of those from there on.
  struct Node {
    std::size_t first = 0;
    std::optional<std::vector<std::string>> names = {};
  };

  [[nodiscard]] nb::object make_node(Node node);
  [[nodiscard]] bool append_if_ordinary(nb::handle tensor);
  void append(DType dtype, Shape shape, std::uintptr_t address, nb::handle owner);

  nb::object tensor_type_;
  /// Keeps the keys of `dtypes_` alive.
  nb::dict dtype_objects_;
  std::unordered_map<const PyObject*, DType> dtypes_;
  DlpackProbe probe_;
  // The names of the attributes that each tensor is asked for.
  nb::object dtype_name_;
  nb::object requires_grad_name_;
  nb::object is_neg_name_;
  nb::list owners_;
  std::shared_ptr<const void> keeps_owners_;
  std::vector<Tensor> arrays_;
  std::vector<Tensor> tensors_;
  std::vector<Node> nodes_;
  bool may_share_memory_ = true;
};

}  // namespace modelkeep::python
