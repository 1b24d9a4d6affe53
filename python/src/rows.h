#pragma once

#include <nanobind/nanobind.h>

#include <variant>
#include <vector>

#include "modelkeep/arrow.h"
#include "modelkeep/model.h"

namespace modelkeep::python {

namespace nb = nanobind;

/// The argument of a method as python/modelkeep/_rows.py prepares it: an array of numbers, or a `Prepared`.
/// Numbers are borrowed where their layout allows.
class GivenRows {
 public:
  explicit GivenRows(nb::handle rows);

  [[nodiscard]] Rows rows() const;
  /// `result` as a writable array. It is a copy if anything else shares its data.
  [[nodiscard]] static nb::object answer(const Tensor& result);

 private:
  std::variant<Tensor, Table, SparseRows> rows_;
  /// The arrays that SparseRows point into.
  std::vector<Tensor> sparse_parts_;
  Container container_ = Container::plain;
};

/// The stream in a capsule that an object's `__arrow_c_stream__` returned. The capsule still owns it.
[[nodiscard]] ArrowArrayStream* stream_in(nb::handle capsule);

/// A list of (name, type) pairs, from which Python makes its ColumnSpecs.
[[nodiscard]] nb::list to_pairs(const std::vector<ColumnSpec>& columns);

}  // namespace modelkeep::python
