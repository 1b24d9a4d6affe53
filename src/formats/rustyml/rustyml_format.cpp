// The Format of RustyML's classical models in postcard. saved_type.h explains how they are read and written.

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "core/work_scope.h"
#include "formats/format.h"
#include "formats/rustyml/knn_label_type.h"
#include "formats/rustyml/recognition.h"
#include "formats/rustyml/sidecar.h"

namespace modelkeep {
namespace {

using rustyml::Release;
using rustyml::SavedType;

const SavedType* type_for_model(const Model& model, Release release) {
  Fields fields(model.fields());
  for (const SavedType& type : rustyml::types_of(release)) {
    if (std::ranges::count(type.kinds, model.kind()) > 0 && (type.suits == nullptr || type.suits(fields)))
      return &type;
  }
  return nullptr;
}

Release release_to_write(const Model& model, const SaveOptions& options) {
  if (!options.version.empty()) return rustyml::parse_release(options.version);
  const std::string own = origin_text(model, "format") == "rustyml" ? origin_text(model, "version") : "";
  return own.empty() ? rustyml::default_release : rustyml::parse_release(own);
}

Decoded decode(const Source& source, const LoadOptions& options) {
  rustyml::Parsed parsed = rustyml::recognise(source, options);
  for (const std::string& warning : parsed.warnings) {
    warn(source.name().empty() ? warning : fmt::format("{}: {}", source.name(), warning));
  }
  return {.model = std::move(parsed.model), .version = parsed.release.text(), .type = std::move(parsed.type)};
}

void encode(const Model& model, const SaveOptions& options, ByteSink& sink) {
  const Release release = release_to_write(model, options);
  const SavedType* type = type_for_model(model, release);
  if (type == nullptr)
    throw UnsupportedFormat(
        fmt::format("RustyML {} has no type for a {} model", release.text(), model.kind()));
  rustyml::write_model(*type, model, release, sink);
}

void write_with_sidecar(const Model& model, const SaveOptions& options, const std::filesystem::path& path,
                        FunctionRef<void(ByteSink&)> produce) {
  rustyml::save_with_sidecar(release_to_write(model, options), options, path, produce);
}

}  // namespace

Format rustyml_format() {
  return {
      .name = "rustyml",
      .match = [](const Source&) { return Match::by_trial; },
      .decode = decode,
      .checks_stated_options = true,
      .apply_type = rustyml::with_label_type,
      .suits = [](const Model& model) { return type_for_model(model, rustyml::default_release) != nullptr; },
      .encode = encode,
      .write_file = write_with_sidecar};
}

}  // namespace modelkeep
