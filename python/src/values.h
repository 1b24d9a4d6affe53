#pragma once

#include "arrays.h"
#include "borrowed.h"
#include "modelkeep/record.h"

namespace modelkeep::python {

// A Record crosses between the languages as a tree of plain Python values, which python/modelkeep/_state.py
// makes and reads: None, bool, int, float, str, bytes, arrays, lists, and dicts with str keys. The
// values that Python has no type for are tuples that begin with their name:
//
//   ("unsigned", number)                     an unsigned integer
//   ("tagged", tag, value)                   a tagged value
//   ("raw", dtype, shape, array of bytes)    a tensor whose dtype NumPy lacks
//
// A tree for `to_tied_record` has the nodes of a BorrowedTensors in place of its tensors.

[[nodiscard]] Record to_record(const nb::dict& tree, Hold hold);
/// The same for a state of PyTorch, in which tensors that are the same memory are tied.
[[nodiscard]] Record to_tied_record(const nb::dict& tree, BorrowedTensors& borrowed, Hold hold);
/// The tensor of an array or of a "raw" node.
[[nodiscard]] Tensor node_to_tensor(nb::handle node, Hold hold);
/// Follows ties, so that the arrays of tied names show the same memory.
[[nodiscard]] nb::dict to_tree(const Record& record, Access access);
[[nodiscard]] nb::object to_tree(const Value& value, Access access);

}  // namespace modelkeep::python
