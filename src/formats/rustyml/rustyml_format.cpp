// The Format of RustyML's classical models in postcard. saved_type.h explains how they are read and written.

#include <fmt/format.h>

#include <algorithm>
#include <utility>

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

/// A model goes back to its own release, or to the newest if its own saved JSON.
Release release_to_write(const Model& model, const SaveOptions& options) {
  if (options.version.empty()) {
    const Release own = rustyml::release_of_origin(model).value_or(rustyml::default_release);
    return own <= rustyml::newest_json_release ? rustyml::newest_release : own;
  }
  const Release wanted = rustyml::parse_release(options.version);
  if (wanted > rustyml::newest_json_release) return wanted;
  throw UnsupportedFormat(
      fmt::format("modelkeep reads the JSON of RustyML {} but does not write it; write {} or later",
                  wanted.text(), rustyml::oldest_postcard_release.text()),
      {.field = "version"});
}

Decoded decode(const Source& source, const LoadOptions& options) {
  return rustyml::announce(rustyml::recognise(source, options), source);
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
      .checks_stated_options_of = "RustyML",
      .apply_type = rustyml::with_label_type,
      .suits = [](const Model& model) { return type_for_model(model, rustyml::default_release) != nullptr; },
      .encode = encode,
      .write_file = write_with_sidecar};
}

}  // namespace modelkeep
