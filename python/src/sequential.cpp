// Binds Sequential for python/modelkeep/_sequential.py. Calls run with the GIL released, so each works on its
// own cheap copy, and one that changes the network stores its copy back once it has the GIL again.

#include "modelkeep/sequential.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "bindings.h"
#include "text.h"
#include "values.h"
#include "work.h"

namespace modelkeep::python {
namespace {

template <class Change>
void change_network(Sequential& network, const Change& change) {
  Sequential copy = network;
  without_gil([&] { change(copy); });
  network = copy;
}

/// The same for a partial load. Returns the lists of its report.
template <class Load>
nb::tuple load_part_of_network(Sequential& network, const Load& load) {
  LoadReport report;
  change_network(network, [&](Sequential& copy) { report = load(copy); });
  return nb::make_tuple(to_strs(report.applied), to_strs(report.missing), to_strs(report.unused));
}

Sequential empty_network(const std::optional<Shape>& input_shape, const nb::dict& options) {
  return input_shape ? Sequential(*input_shape, to_record(options, Hold::copy)) : Sequential();
}

Sequential network_from_architecture(const nb::bytes& architecture) {
  const std::string text(architecture.c_str(), architecture.size());
  return without_gil([&] { return Sequential::from_architecture(text, Call::options(0)); });
}

void add_layer(Sequential& network, nb::handle type, const nb::dict& settings) {
  const std::string name = from_str(type);
  const Record record = to_record(settings, Hold::copy);
  change_network(network, [&](Sequential& copy) { copy.add(name, record); });
}

void set_layer_weights(Sequential& network, std::size_t layer, const nb::dict& weights) {
  const Record record = to_record(weights, Hold::copy);
  change_network(network, [&](Sequential& copy) { copy.set_weights(layer, record); });
}

}  // namespace

void bind_sequential(nb::module_& module) {
  using std::filesystem::path;
  nb::class_<Sequential>(module, "Sequential")
      .def_static("empty", empty_network, nb::arg().none(), nb::arg())
      .def_static("from_model",
                  [](const Model& model) { return without_gil([&] { return Sequential(model); }); })
      .def_static("from_architecture", network_from_architecture)
      .def("copy", [](const Sequential& network) { return network; })
      .def("add", add_layer)
      .def("size", &Sequential::size)
      .def("weights", [](const Sequential& network,
                         std::size_t layer) { return to_tree(network.weights(layer), Access::read_only); })
      .def("set_layer_weights", set_layer_weights)
      .def("set_weights",
           [](Sequential& network, const Model& weights) {
             change_network(network, [&](Sequential& copy) { copy.set_weights(weights, Call::options(0)); });
           })
      .def("set_partial_weights",
           [](Sequential& network, const Model& weights) {
             return load_part_of_network(network, [&](Sequential& copy) {
               return copy.set_partial_weights(weights, Call::options(0));
             });
           })
      .def("load_weights",
           [](Sequential& network, const path& file, const LoadOptions& options) {
             change_network(network, [&](Sequential& copy) { copy.load_weights(file, options); });
           })
      .def("load_partial_weights",
           [](Sequential& network, const path& file, const LoadOptions& options) {
             return load_part_of_network(
                 network, [&](Sequential& copy) { return copy.load_partial_weights(file, options); });
           })
      .def("model",
           [](const Sequential& network) { return without_gil([copy = network] { return copy.model(); }); });
}

}  // namespace modelkeep::python
