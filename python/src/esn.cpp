#include "modelkeep/esn.h"

#include <nanobind/stl/optional.h>

#include "arrays.h"
#include "bindings.h"
#include "esn_settings.h"
#include "exclusive.h"
#include "rows.h"

namespace modelkeep::python {
namespace {

using Network = Exclusive<Esn>;

void draw(Network* self, const nb::list& reservoir_settings, nb::handle readout_settings,
          nb::handle connection_name, std::size_t threads) {
  std::vector<Esn::Reservoir> reservoirs;
  for (const nb::handle settings : reservoir_settings) reservoirs.push_back(to_reservoir(settings));
  const Esn::Readout readout = to_readout(readout_settings);
  const Esn::Connection connection = to_connection(connection_name);
  new (self)
      Network(without_gil([&] { return Esn(reservoirs, readout, connection, Call::options(threads)); }));
}

template <Tensor (Esn::*Method)(const Rows&, const WorkOptions&)>
nb::object predict(Network& network, nb::handle inputs, std::size_t threads) {
  const GivenRows given(inputs);
  return GivenRows::answer(
      network.use([&](Esn& esn) { return (esn.*Method)(given.rows(), Call::options(threads)); }));
}

nb::object predict_generative(Network& network, nb::handle prime, std::size_t steps, std::size_t threads) {
  const GivenRows given(prime);
  return GivenRows::answer(network.use(
      [&](Esn& esn) { return esn.predict_generative(given.rows(), steps, Call::options(threads)); }));
}

void fit(Network& network, nb::handle inputs, nb::handle targets, std::size_t washout, std::size_t threads) {
  const GivenRows given(inputs);
  const Tensor wanted = to_tensor(targets, Hold::borrow);
  network.use([&](Esn& esn) { esn.fit(given.rows(), wanted, washout, Call::options(threads)); });
}

void fit_sequences(Network& network, const nb::list& pairs, std::size_t washout, std::size_t threads) {
  std::vector<Tensor> held;
  std::vector<Esn::Sequence> sequences;
  for (const nb::handle pair : pairs) {
    const TensorView inputs = held.emplace_back(to_tensor(pair[0], Hold::borrow));
    const TensorView targets = held.emplace_back(to_tensor(pair[1], Hold::borrow));
    sequences.push_back({inputs, targets});
  }
  network.use([&](Esn& esn) { esn.fit_sequences(sequences, washout, Call::options(threads)); });
}

void partial_fit(Network& network, nb::handle inputs, nb::handle targets, std::size_t threads) {
  const GivenRows given(inputs);
  const Tensor wanted = to_tensor(targets, Hold::borrow);
  network.use([&](Esn& esn) { esn.partial_fit(given.rows(), wanted, Call::options(threads)); });
}

void set_readout(Network& network, nb::handle settings) {
  const Esn::Readout readout = to_readout(settings);
  network.use([&](Esn& esn) { esn.set_readout(readout); });
}

void prepare(Network& network, std::size_t input_width, std::size_t output_width) {
  network.use([&](Esn& esn) { esn.prepare(input_width, output_width); });
}

nb::object step(Network& network, nb::handle row) {
  const Tensor input = to_tensor(row, Hold::borrow);
  const std::vector<double> output = network.use([&](Esn& esn) {
    std::vector<double> values(esn.output_width());
    esn.step(input.values<double>(), values);
    return values;
  });
  return copy_to_array(output);
}

void learn(Network& network, nb::handle row) {
  const Tensor target = to_tensor(row, Hold::borrow);
  network.use([&](Esn& esn) { esn.learn(target.values<double>()); });
}

nb::object act(Network& network, nb::handle inputs, bool explore, std::size_t threads) {
  const GivenRows given(inputs);
  return GivenRows::answer(
      network.use([&](Esn& esn) { return esn.act(given.rows(), explore, Call::options(threads)); }));
}

void reinforce(Network& network, double reward, std::int32_t key, std::optional<double> baseline,
               std::size_t threads) {
  network.use([&](Esn& esn) { esn.reinforce(reward, key, baseline, Call::options(threads)); });
}

void modulate(Network& network, double modulator, std::size_t threads) {
  network.use([&](Esn& esn) { esn.modulate(modulator, Call::options(threads)); });
}

template <auto Method>
auto call(Network& network) {
  return network.use([](Esn& esn) { return (esn.*Method)(); });
}

}  // namespace

void bind_esn(nb::module_& module) {
  nb::class_<Network>(module, "Esn")
      .def("__init__", draw)
      .def("__init__",
           [](Network* self, const Model& model) {
             new (self) Network(without_gil([&] { return Esn(model); }));
           })
      .def("model", call<&Esn::model>)
      .def("input_width", call<&Esn::input_width>)
      .def("output_width", call<&Esn::output_width>)
      .def("reset", call<&Esn::reset>)
      .def("predict", predict<&Esn::predict>)
      .def("predict_online", predict<&Esn::predict_online>)
      .def("transform_online", predict<&Esn::transform_online>)
      .def("predict_generative", predict_generative)
      .def("fit", fit)
      .def("fit_sequences", fit_sequences)
      .def("partial_fit", partial_fit)
      .def("set_readout", set_readout)
      .def("prepare", prepare)
      .def("step", step)
      .def("learn", learn)
      .def("act", act)
      .def("reinforce", reinforce, nb::arg(), nb::arg(), nb::arg().none(), nb::arg())
      .def("modulate", modulate)
      .def("clear_eligibility", call<&Esn::clear_eligibility>);
}

}  // namespace modelkeep::python
