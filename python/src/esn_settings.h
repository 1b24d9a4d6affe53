#pragma once

#include <nanobind/nanobind.h>

#include "modelkeep/esn.h"
#include "modelkeep/fit.h"

namespace modelkeep::python {

namespace nb = nanobind;

// These read the dataclasses of python/modelkeep/_esn_settings.py. A wrong setting is named in InvalidInput.

[[nodiscard]] Esn::Reservoir to_reservoir(nb::handle settings);
[[nodiscard]] Esn::Readout to_readout(nb::handle settings);
[[nodiscard]] Esn::Connection to_connection(nb::handle name);
/// `settings` has an attribute for each keyword of Python's `fit_esn`.
[[nodiscard]] EsnFitOptions to_fit_options(nb::handle settings);

}  // namespace modelkeep::python
