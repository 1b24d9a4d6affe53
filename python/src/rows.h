#pragma once

#include <nanobind/nanobind.h>

#include <variant>

#include "modelkeep/model.h"

namespace modelkeep::python {

namespace nb = nanobind;

/// The argument of a method, as python/modelkeep/_rows.py prepares it: an array of numbers, or a list of
/// (name, column) pairs. Numbers are borrowed where their layout allows.
class GivenRows {
 public:
  explicit GivenRows(nb::handle rows);

  [[nodiscard]] Rows rows() const;
  /// `result` as a writable array, which is a copy if it shares its data with these rows or with `fields`.
  [[nodiscard]] nb::object answer(const Tensor& result, const Record& fields = {}) const;

 private:
  std::variant<Tensor, Table> rows_;
};

}  // namespace modelkeep::python
