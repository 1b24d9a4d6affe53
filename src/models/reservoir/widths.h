#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "modelkeep/record.h"
#include "models/reservoir/limits.h"

namespace modelkeep::reservoir {

/// The number of values in a row, or nothing while that is unknown.
using Width = std::optional<std::size_t>;

/// The width of the rows that pass through a network. A reservoir's input width is unknown until its first
/// input.
struct Widths {
  /// What arrives at each reservoir.
  std::vector<Width> arriving;
  /// What reaches the readout.
  Width features;

  [[nodiscard]] Width input() const { return arriving.front(); }
};

/// Works out the widths throughout a network, each of whose reservoirs is valid on its own. It starts from
/// `input` if that is given, and otherwise from whatever widths are locked already. Throws InvalidInput,
/// naming the field, where two widths do not fit together.
[[nodiscard]] Widths trace_widths(const Record& network, Width input = {});

/// Throws InvalidInput unless a trained readout takes `features` values.
void require_readout_fits(const Record& readout, std::size_t features);

[[nodiscard]] inline bool is_nvar(const Record& layer) { return layer.at("type").text() == "nvar"; }

/// The number of monomials of an NVAR, or nothing if there are more than `max_nvar_width`.
[[nodiscard]] Width nvar_width(const Record& nvar, std::size_t input_width);

}  // namespace modelkeep::reservoir
