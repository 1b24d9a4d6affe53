#include "models/reservoir/widths.h"

#include <fmt/format.h>

#include <cstdint>
#include <limits>

#include "core/sizes.h"
#include "core/text.h"
#include "modelkeep/error.h"
#include "models/reservoir/choices.h"

namespace modelkeep::reservoir {
namespace {

constexpr std::size_t max_features = std::numeric_limits<std::int32_t>::max() - 1;

Width locked_width(const Record& layer) {
  if (const Value* weights = optional_field(layer, "input_weights")) return weights->tensor().shape()[0];
  if (const Value* past = optional_field(layer, "past_inputs")) return past->tensor().shape()[1];
  return {};
}

[[noreturn]] void fail(std::size_t index, std::string_view field, std::string problem) {
  throw InvalidInput(std::move(problem), {.field = fmt::format("reservoirs[{}].{}", index, field)});
}

Width settle_input(const Record& layer, std::size_t index, Width arriving) {
  const Width locked = locked_width(layer);
  if (locked && arriving && locked != arriving) {
    fail(index, is_nvar(layer) ? "past_inputs" : "input_weights",
         expected_found(fmt::format("room for the {} arriving here", counted(*arriving, "value")),
                        fmt::format("room for {}", *locked)));
  }
  return locked ? locked : arriving;
}

Width output_width(const Record& layer, std::size_t index, Width input) {
  if (!is_nvar(layer)) return layer.at("n_neurons").unsigned_integer();
  if (!input) return {};
  const Width width = nvar_width(layer, *input);
  if (!width) {
    fail(index, "num_lags",
         fmt::format("with this polynomial_order and {} there would be more than {} features",
                     counted(*input, "input"), max_nvar_width));
  }
  return width;
}

}  // namespace

Width nvar_width(const Record& nvar, std::size_t input_width) {
  const Width lagged = checked_product(nvar.at("num_lags").unsigned_integer(), input_width);
  if (!lagged || *lagged > max_nvar_width) return {};
  std::size_t total = 0;
  std::size_t of_degree = 1;
  for (std::size_t degree = 1; degree <= nvar.at("polynomial_order").unsigned_integer(); ++degree) {
    // There are C(lagged + degree - 1, degree) monomials of each degree. The division is exact.
    of_degree = of_degree * (*lagged + degree - 1) / degree;
    total += of_degree;
    if (total > max_nvar_width) return {};
  }
  return total;
}

Widths trace_widths(const Record& network, Width input) {
  const List& layers = network.at("reservoirs").list();
  const bool parallel = network.at("connection").text() == "parallel";
  for (std::size_t i = 0; parallel && !input && i < layers.size(); ++i)
    input = locked_width(layers[i].record());

  Widths widths = {.arriving = {}, .features = 0};
  for (std::size_t i = 0; i < layers.size(); ++i) {
    const Record& layer = layers[i].record();
    widths.arriving.push_back(settle_input(layer, i, parallel || i == 0 ? input : widths.features));
    const Width output = output_width(layer, i, widths.arriving.back());
    if (!parallel) {
      widths.features = output;
    } else {
      widths.features = widths.features && output ? Width(*widths.features + *output) : Width();
    }
  }
  if (widths.features > max_features) {
    throw InvalidInput(
        expected_found(fmt::format("at most {} features", max_features), std::to_string(*widths.features)),
        {.field = "reservoirs"});
  }
  return widths;
}

void require_readout_fits(const Record& readout, std::size_t features) {
  const Value* weights = optional_field(readout, "weights");
  if (weights == nullptr) return;
  const bool bias = readout.at("include_bias").boolean();
  const std::size_t rows = weights->tensor().shape()[0];
  if (rows == features + (bias ? 1 : 0)) return;
  const std::string expected =
      fmt::format("rows for {}{}", counted(features, "feature"), bias ? " and a bias" : "");
  throw InvalidInput(expected_found(expected, counted(rows, "row")), {.field = "readout.weights"});
}

}  // namespace modelkeep::reservoir
