#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "core/optional_field.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/format.h"
#include "formats/rclib/codec.h"
#include "formats/rclib/file_fields.h"

namespace modelkeep {
namespace rclib {
namespace {

/// Whether `path` is the field `outer` or a part of it.
bool is_within(std::string_view path, std::string_view outer) {
  if (!path.starts_with(outer)) return false;
  return path.size() == outer.size() || path[outer.size()] == '.' || path[outer.size()] == '[';
}

Decoded decode(const Source& source, const LoadOptions& /*options*/) {
  ByteReader in(source.bytes());
  ParsedFile file = read_file(in);
  try {
    Model model("esn", std::move(file.fields));
    std::string version = origin_text(model, "version");
    return {.model = std::move(model), .version = std::move(version)};
  } catch (const InvalidInput& error) {
    // Validation knows only the field. Add the offset at which that field starts.
    const std::string& field = error.place().field;
    for (const ErrorPlace& place : file.places) {
      if (is_within(place.field, field))
        throw CorruptFile(error.problem(), {.offset = place.offset, .field = field});
    }
    throw;
  }
}

/// Refuses a reservoir that rclib could not run. The file must also state the settings from which the weights
/// were drawn, which an imported reservoir lacks, so those are filled in. They change no answer: rclib uses
/// them only to draw input weights, and such a reservoir has its own.
Record as_rclib_reservoir(Record layer, std::size_t index) {
  if (layer.at("type").text() == "nvar") return layer;
  const auto refuse = [index](std::string_view field, std::string problem) {
    throw UnsupportedFormat(std::move(problem), {.field = fmt::format("reservoirs[{}].{}", index, field)});
  };
  if (const Value* activation = optional_field(layer, "activation");
      activation != nullptr && activation->text() != "tanh") {
    refuse("activation", fmt::format("rclib has only tanh, not {}", activation->text()));
  }
  if (layer.at("leak_rate").type() == ValueType::tensor)
    refuse("leak_rate", "rclib has one rate for all neurons");
  if (optional_field(layer, "seed") != nullptr) return layer;
  const double neurons = layer.at("n_neurons").number();
  const auto connections = static_cast<double>(layer.at("weights").record().at("values").tensor().size());
  layer.set("spectral_radius", 0.0).set("sparsity", connections / (neurons * neurons));
  return layer.set("input_scaling", 1.0).set("include_bias", true).set("seed", 0);
}

std::optional<std::uint32_t> parse_version(std::string_view text) {
  for (std::uint32_t version = 1; version <= newest_version; ++version) {
    if (text == std::to_string(version)) return version;
  }
  return {};
}

/// Unless the caller asks for a version, a model keeps the one that it was read from, or gets the oldest that
/// can hold it, so that as many releases of rclib as possible can open the file.
std::uint32_t version_to_write(const Model& model, const Record& network, std::string_view asked) {
  if (asked.empty()) {
    const auto original =
        origin_text(model, "format") == "rclib" ? parse_version(origin_text(model, "version")) : std::nullopt;
    return std::max(original.value_or(1), lowest_version(network));
  }
  if (const auto version = parse_version(asked)) return *version;
  throw UnsupportedFormat(
      expected_found(fmt::format("an rclib format version from 1 to {}", newest_version), in_quotes(asked)));
}

void encode(const Model& model, const SaveOptions& options, ByteSink& sink) {
  Record network = model.fields();
  List layers;
  for (const Value& layer : network.at("reservoirs").list())
    layers.emplace_back(as_rclib_reservoir(layer.record(), layers.size()));
  network.set("reservoirs", std::move(layers));
  write_file(network, version_to_write(model, network, options.version), sink);
  if (optional_field(network, "inputs") != nullptr) {
    warn("rclib files store no column names, so this one takes its inputs by position");
  }
}

}  // namespace
}  // namespace rclib

Format rclib_format() {
  return {.name = "rclib",
          .extension = ".rclib",
          .match = [](const Source& source) { return match_magic(source, rclib::magic); },
          .decode = rclib::decode,
          .suits = [](const Model& model) { return model.kind() == "esn"; },
          .encode = rclib::encode};
}

}  // namespace modelkeep
