#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "modelkeep/record.h"

namespace modelkeep::reservoir {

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

/// Follows `input`, or else the widths that reservoirs are locked to, through a network whose reservoirs are
/// each valid. Throws InvalidInput, naming the field, where they do not fit together.
[[nodiscard]] Widths trace_widths(const Record& network, Width input = {});

/// Throws InvalidInput unless a trained readout takes `features` values.
void require_readout_fits(const Record& readout, std::size_t features);

[[nodiscard]] inline bool is_nvar(const Record& layer) { return layer.at("type").text() == "nvar"; }

/// The monomials of an NVAR, or nothing if they are more than `max_nvar_width`.
[[nodiscard]] Width nvar_width(const Record& nvar, std::size_t input_width);
inline constexpr std::size_t max_nvar_width = 1'000'000;

}  // namespace modelkeep::reservoir
