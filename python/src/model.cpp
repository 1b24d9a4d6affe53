#include "modelkeep/model.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "bindings.h"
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

nb::object field(const Model& model, nb::handle name) {
  const Value* value = nb::isinstance<nb::str>(name) ? model.fields().find(from_str(name)) : nullptr;
  if (value != nullptr) return to_tree(*value, Access::read_only);
  PyErr_SetObject(PyExc_KeyError, nb::make_tuple(name).ptr());
  throw nb::python_error();
}

bool equals(const Model& first, const Model& second) {
  return without_gil([&] { return first.kind() == second.kind() && first.fields() == second.fields(); });
}

}  // namespace

void bind_model(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def("__init__", construct_model)
      .def("kind", [](const Model& model) { return to_str(model.kind()); })
      .def("fields", [](const Model& model) { return to_tree(model.fields(), Access::read_only); })
      .def("field_names", field_names)
      .def("field", field)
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
