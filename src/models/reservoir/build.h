#pragma once

#include <vector>

#include "modelkeep/esn.h"

// Turns the settings structs of Esn into the fields of a new, untrained network. Each function throws
// InvalidInput, naming the field, for a setting that is out of range.
namespace modelkeep::reservoir {

/// Draws the reservoirs' weights, and returns the whole network.
[[nodiscard]] Model new_network(const std::vector<Esn::Reservoir>& reservoirs, const Esn::Readout& readout,
                                Esn::Connection connection);

/// One entry of the field `reservoirs`, with its weights drawn.
[[nodiscard]] Record new_reservoir(const Esn::Reservoir& reservoir);

/// The field `readout`, which is empty for Esn::NoReadout.
[[nodiscard]] Record new_readout(const Esn::Readout& readout);

}  // namespace modelkeep::reservoir
