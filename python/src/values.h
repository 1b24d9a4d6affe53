#pragma once

#include "arrays.h"
#include "modelkeep/record.h"

namespace modelkeep::python {

// Records cross as plain trees, which python/modelkeep/_state.py makes and reads. They hold None, bool, int,
// float, str, bytes, arrays, lists, dicts with str keys, and three kinds of tuple: (int,) for an unsigned
// integer, (tag, value) for a tagged value, and (dtype, shape, array of bytes) for a tensor whose dtype NumPy
// lacks.

[[nodiscard]] Record to_record(const nb::dict& tree, Hold hold);
[[nodiscard]] nb::dict to_tree(const Record& record, Access access);
[[nodiscard]] nb::object to_tree(const Value& value, Access access);

}  // namespace modelkeep::python
