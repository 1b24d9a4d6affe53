// The Format of RustyML's binary network files: those of 0.13, which it only reads, and formats 1, 3 and 4.

#include "core/work_scope.h"
#include "formats/format.h"
#include "formats/rustyml/sidecar.h"
#include "formats/rustyml_network/channels_last.h"
#include "formats/rustyml_network/file_bytes.h"
#include "formats/rustyml_network/releases.h"
#include "models/network/network.h"

namespace modelkeep {
namespace rustyml_network {
namespace {

using rustyml::Release;

Match match(const Source& source) {
  return is_headerless_network(source.head()) ? Match::certain : match_magic(source, magic);
}

Decoded decode(const Source& source, const LoadOptions& options) {
  const bool headerless = is_headerless_network(source.head());
  // A file of another format is refused here, before all of it is read.
  if (ByteReader head(source.head()); !headerless) (void)read_header(head);
  refuse_other_type(options.type);
  const auto stated = rustyml::stated_release(source, options);
  WeightReader in(source);
  const int format = headerless ? headerless_format : read_header(in);
  std::vector<Layer> layers = read_layers(in, format, options.limits.nesting);
  if (headerless) {
    const Release release = rustyml::oldest_postcard_release;
    if (stated && stated->release != release) rustyml::refuse_stated_release(*stated, release);
    return decode_old_layers(std::move(layers), release);
  }
  const std::string version = release_of(layers, format, stated).text();
  const Record origin{{"format", "rustyml"}, {"version", version}};
  return {.model = Model("network_weights", fields_of(layers, format, origin)),
          .version = version,
          .type = std::string(network_type_name)};
}

bool suits(const Model& model) {
  return model.kind() == "network_weights" || network::is_network_of(model, "rustyml");
}

/// A network from elsewhere, or from a release that modelkeep does not write, counts as one of the newest
/// release, which holds every layer as it is.
Release source_release(const Model& model) {
  const std::optional<Release> own = rustyml::release_of_origin(model);
  return own && !own->is_before_0_14() ? *own : rustyml::newest_release;
}

Release target_release(const Model& model, const SaveOptions& options) {
  return options.version.empty() ? source_release(model) : rustyml::parse_release(options.version);
}

void encode(const Model& model, const SaveOptions& options, ByteSink& sink) {
  const Release target = target_release(model, options);
  std::vector<Layer> layers = layers_of(network::weights_of(model).fields());
  const int format = format_of(target);
  announce_migration(model, layers);
  fit_to_release(layers, source_release(model), target);
  if (format == 1 && model.fields().contains("nodes"))
    warn("this network is a graph, and RustyML before 0.16 can only run its layers as a chain");
  ByteWriter out(sink);
  write_file(out, format, layers);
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
          .checks_stated_options_of = "RustyML",
          .suits = rustyml_network::suits,
          .encode = rustyml_network::encode,
          .write_file = rustyml_network::write_with_sidecar,
          .holds_weights = true};
}

}  // namespace modelkeep
