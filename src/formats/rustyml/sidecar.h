#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "core/function_ref.h"
#include "formats/rustyml/release.h"
#include "io/byte_sink.h"
#include "io/source.h"
#include "modelkeep/file.h"

/// A RustyML file does not say which release wrote it, and the same bytes can mean different things in two
/// releases. Users therefore keep a sidecar beside it: a text file named MODEL.version that holds
/// "rustyml-0.14", optionally followed by their own schema tag. Their Rust code compares that text, so
/// nothing may be added to it. io/companion_file.h keeps the two files in step.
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

/// For Format::write_file: saves what `produce` writes, a model of this release. If the path has a sidecar,
/// or `options` asks for one, the two change together.
void save_with_sidecar(Release release, const SaveOptions& options, const std::filesystem::path& path,
                       FunctionRef<void(ByteSink&)> produce);

}  // namespace modelkeep::rustyml
