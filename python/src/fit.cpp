// Training from a table, for python/modelkeep/_fit.py.

#include "modelkeep/fit.h"

#include <nanobind/stl/optional.h>

#include "bindings.h"
#include "esn_settings.h"
#include "rows.h"
#include "text.h"
#include "work.h"

namespace modelkeep::python {
namespace {

Model linear_model(nb::handle rows, nb::handle targets, bool fit_intercept, std::size_t threads) {
  const GivenRows given(rows);
  const GivenRows wanted(targets);
  return without_gil(
      [&] { return fit_linear(given.rows(), wanted.rows(), {fit_intercept, Call::options(threads)}); });
}

/// Returns the model, the options that `fit_esn` settled, the numbers of training and held-out rows, and the
/// errors.
nb::tuple forecaster(nb::handle table, nb::handle settings, std::size_t threads) {
  const GivenRows given(table);
  const Rows rows = given.rows();
  EsnFitOptions options = to_fit_options(settings);
  options.work = Call::options(threads);
  const EsnFit result = without_gil([&] { return fit_esn(*rows.table(), options); });

  nb::dict settled;
  settled["columns"] = to_strs(result.chosen.columns);
  settled["targets"] = to_strs(result.chosen.targets);
  settled["washout"] = result.chosen.washout;
  settled["input_scaling"] = result.chosen.input_scaling;
  settled["leak_rate"] = result.chosen.leak_rate;
  settled["alpha"] = result.chosen.alpha;
  nb::list errors;
  for (const HoldoutRmse& error : result.errors)
    errors.append(nb::make_tuple(to_str(error.target), error.model, error.baseline));
  return nb::make_tuple(result.model, settled, result.training_rows, result.holdout_rows, errors);
}

}  // namespace

void bind_fit(nb::module_& module) {
  module.def("fit_linear", linear_model);
  module.def("fit_esn", forecaster);
}

}  // namespace modelkeep::python
