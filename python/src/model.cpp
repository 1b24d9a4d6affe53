#include "modelkeep/model.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "bindings.h"
#include "modelkeep/detail/ties.h"
#include "modelkeep/state.h"
#include "rows.h"
#include "text.h"
#include "values.h"
#include "work.h"

namespace modelkeep::python {
namespace {

void construct_model(Model* self, std::string_view kind, const nb::dict& tree, bool borrow) {
  Record fields = to_record(tree, borrow ? Hold::borrow : Hold::copy);
  new (self) Model(without_gil([&] { return Model(kind, std::move(fields)); }));
}

/// The state of a program that uses PyTorch. Tensors that are the same memory are stored once.
Model tied_state(const nb::dict& tree, BorrowedTensors& borrowed, bool borrow) {
  return {"record", to_tied_record(tree, borrowed, borrow ? Hold::borrow : Hold::copy)};
}

Model untied(const Model& model) {
  return detail::has_ties(model.fields()) ? Model(model.kind(), untie_tensors(model.fields())) : model;
}

/// A model's data must never change, and PyTorch has no read-only tensors, so it is given copies.
nb::dict writable_copy(const Record& fields) {
  return to_tree(without_gil([&] { return copy_tensors(fields, Call::options(0)); }), Access::writable);
}

nb::object run(const Model& model, std::string_view method, nb::handle rows, std::size_t threads) {
  const GivenRows given(rows);
  const Tensor result = without_gil([&] { return model.run(method, given.rows(), Call::options(threads)); });
  return GivenRows::answer(result);
}

nb::object run_arrow(const Model& model, std::string_view method, nb::handle capsule, std::size_t threads) {
  ArrowArrayStream* const stream = stream_in(capsule);
  return GivenRows::answer(without_gil([&] {
    const Inputs any_columns;
    ArrowReader reader(stream, method == "inverse_transform" ? any_columns : model.inputs());
    return model.run(method, reader, Call::options(threads));
  }));
}

double score(const Model& model, nb::handle rows, nb::handle targets, std::size_t threads) {
  const GivenRows given(rows);
  const Tensor expected = targets.is_none() ? Tensor() : to_tensor(targets, Hold::borrow);
  return without_gil([&] { return model.score(given.rows(), expected, Call::options(threads)); });
}

nb::list field_names(const Model& model) {
  nb::list names;
  for (const Field& field : model.fields()) names.append(to_str(field.name));
  return names;
}

/// Empty if the model takes its columns by position.
nb::list input_names(const Model& model) {
  const std::vector<ColumnSpec>& columns = model.inputs().columns;
  nb::list names;
  if (std::ranges::all_of(columns, &std::string::empty, &ColumnSpec::name)) return names;
  for (const ColumnSpec& column : columns) names.append(to_str(column.name));
  return names;
}

const Value& field(const Model& model, nb::handle name) {
  const Value* value = nb::isinstance<nb::str>(name) ? model.fields().find(from_str(name)) : nullptr;
  if (value != nullptr) return *value;
  PyErr_SetObject(PyExc_KeyError, nb::make_tuple(name).ptr());
  throw nb::python_error();
}

bool equals(const Model& first, const Model& second) {
  return without_gil([&] {
    return first.kind() == second.kind() && first.fields() == second.fields() &&
           first.notes() == second.notes();
  });
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def("__init__", construct_model)
      .def("kind", [](const Model& model) { return to_str(model.kind()); })
      .def("fields", [](const Model& model) { return to_tree(model.fields(), Access::read_only); })
      .def("notes", [](const Model& model) { return to_tree(model.notes(), Access::read_only); })
      .def("field_names", field_names)
      .def("field",
           [](const Model& model, nb::handle name) { return to_tree(field(model, name), Access::read_only); })
      .def("copied_fields", [](const Model& model) { return writable_copy(model.fields()); })
      .def("copied_field",
           [](const Model& model, nb::handle name) -> nb::object {
             return writable_copy(Record{{"field", field(model, name)}})["field"];
           })
      .def("untied", untied)
      .def_static("tied_state", tied_state)
      .def("width", [](const Model& model) { return model.inputs().width; })
      .def("input_names", input_names)
      .def("columns", [](const Model& model) { return to_pairs(model.inputs().columns); })
      .def("classes",
           [](const Model& model) {
             return model.classes() ? to_array(*model.classes(), Access::read_only) : nb::none();
           })
      .def("methods", [](const Model& model) { return to_strs(model.methods()); })
      .def("output_names", [](const Model& model, std::string_view method,
                              std::size_t width) { return to_strs(model.output_names(method, width)); })
      .def("run", run)
      .def("run_arrow", run_arrow)
      .def("score", score, nb::arg(), nb::arg().none(), nb::arg())
      .def("equals", equals);
}

}  // namespace modelkeep::python
