#pragma once

#include <nanobind/nanobind.h>

#include "modelkeep/esn.h"

namespace modelkeep::python {

namespace nb = nanobind;

// These read the dataclasses of python/modelkeep/_esn_settings.py. A wrong setting is named in InvalidInput.

[[nodiscard]] Esn::Reservoir to_reservoir(nb::handle settings);
[[nodiscard]] Esn::Readout to_readout(nb::handle settings);
[[nodiscard]] Esn::Connection to_connection(nb::handle name);

}  // namespace modelkeep::python
