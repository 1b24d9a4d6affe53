#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "formats/rustyml/release.h"
#include "io/source.h"
#include "modelkeep/file.h"

/// MODEL.version: "rustyml-0.14", optionally followed by the user's own schema tag.
namespace modelkeep::rustyml {

/// A release that the caller or a sidecar vouches for.
struct StatedRelease {
  Release release;
  /// The sidecar's path, or empty if the caller stated the release.
  std::string sidecar = {};
};

/// `options.version`, which overrides the sidecar's release, or else that. Throws StructureMismatch if the
/// sidecar cannot be understood, or does not hold `options.tag`.
[[nodiscard]] std::optional<StatedRelease> stated_release(const Source& source, const LoadOptions& options);

/// Throws StructureMismatch: the bytes are those of `found`, and the message says how to proceed.
[[noreturn]] void refuse_stated_release(const StatedRelease& stated, Release found);

/// Format::before_save: refuses a save whose sidecar could not be written afterwards.
void check_sidecar_before_save(const Model& model, const SaveOptions& options,
                               const std::filesystem::path& path);

/// For Format::after_save: writes the sidecar of the model at `path` if it exists or `options` asks for one.
void update_sidecar(Release release, const SaveOptions& options, const std::filesystem::path& path);

}  // namespace modelkeep::rustyml
