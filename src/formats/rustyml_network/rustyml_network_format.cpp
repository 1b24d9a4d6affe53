#include "core/text.h"
#include "formats/format.h"
#include "formats/rustyml/sidecar.h"
#include "formats/rustyml_network/file_bytes.h"
#include "formats/rustyml_network/releases.h"
#include "models/network/network.h"

namespace modelkeep {
namespace rustyml_network {
namespace {

using rustyml::Release;

/// Sequential and graph models write the same file.
constexpr std::string_view type_name = "Sequential";

Match match(const Source& source) {
  return is_headerless_network(source.head()) ? Match::certain : match_magic(source, magic);
}

Decoded decode(const Source& source, const LoadOptions& options) {
  if (is_headerless_network(source.head())) {
    throw UnsupportedFormat(
        "this is a neural network of RustyML 0.13, which has no header and stores its tensors channels "
        "first; "
        "modelkeep reads the networks of 0.14 and later");
  }
  WeightReader in(source);
  const int format = read_header(in);
  if (!options.type.empty() && ascii_lower(options.type) != ascii_lower(type_name)) {
    throw StructureMismatch(
        expected_found(in_quotes(options.type), "a neural network, which needs no stated type"));
  }
  const auto stated = rustyml::stated_release(source, options);
  const std::vector<Layer> layers = read_layers(in, format, options.limits.nesting);
  const std::string version = release_of(layers, format, stated).text();
  const Record origin{{"format", "rustyml"}, {"version", version}};
  return {.model = Model("network_weights", fields_of(layers, format, origin)),
          .version = version,
          .type = std::string(type_name)};
}

bool suits(const Model& model) {
  return model.kind() == "network_weights" || network::is_network_of(model, "rustyml");
}

/// A network from elsewhere goes to the newest release, which holds every layer as it is.
Release source_release(const Model& model) {
  const std::string version = origin_text(model, "format") == "rustyml" ? origin_text(model, "version") : "";
  return version.empty() ? rustyml::newest_release : rustyml::parse_release(version);
}

Release target_release(const Model& model, const SaveOptions& options) {
  return options.version.empty() ? source_release(model) : rustyml::parse_release(options.version);
}

void encode(const Model& model, const SaveOptions& options, ByteSink& sink) {
  const Release target = target_release(model, options);
  std::vector<Layer> layers = layers_of(network::weights_of(model).fields());
  fit_to_release(layers, source_release(model), target);
  ByteWriter out(sink);
  write_file(out, format_of(target), layers);
}

void write_with_sidecar(const Model& model, const SaveOptions& options, const std::filesystem::path& path,
                        FunctionRef<void(ByteSink&)> produce) {
  rustyml::save_with_sidecar(target_release(model, options), options, path, produce);
}

}  // namespace
}  // namespace rustyml_network

Format rustyml_network_format() {
  return {.name = "rustyml",
          .match = rustyml_network::match,
          .decode = rustyml_network::decode,
          .checks_stated_options = true,
          .suits = rustyml_network::suits,
          .encode = rustyml_network::encode,
          .write_file = rustyml_network::write_with_sidecar};
}

}  // namespace modelkeep
