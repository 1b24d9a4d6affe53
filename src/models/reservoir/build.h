#pragma once

#include <vector>

#include "modelkeep/esn.h"

// Fields from the settings of a new network.
namespace modelkeep::reservoir {

/// Draws the reservoirs. The result is valid.
[[nodiscard]] Model new_network(const std::vector<Esn::Reservoir>& reservoirs, const Esn::Readout& readout,
                                Esn::Connection connection);

/// Valid and untrained.
[[nodiscard]] Record new_readout(const Esn::Readout& readout);

}  // namespace modelkeep::reservoir
