#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>

#include "modelkeep/export.h"
#include "modelkeep/model.h"
#include "modelkeep/record.h"
#include "modelkeep/work.h"

namespace modelkeep {

/// A file past one of these is refused. They can be lowered but not raised.
struct Limits {
  /// The size of a safetensors header.
  std::uint64_t header_bytes = 100'000'000;
  /// How deep lists, records and tagged values may nest.
  std::size_t nesting = 256;
};

/// The defaults open any file whose bytes say what it is. The rest is for files that do not, or to insist.
struct LoadOptions {
  /// A format's name, such as "safetensors", "xgboost" or "rclib". Empty means whatever the bytes show.
  std::string format = {};
  /// rclib's format number ("2") or RustyML's release ("0.13"). A file of another version is refused.
  std::string version = {};
  /// The type of a headerless RustyML file, such as "KMeans" or "KNN:i32". For a boosted model with named
  /// categories, "codes" makes it take their codes instead.
  std::string type = {};
  /// Makes a weights-only file runnable: the path of an architecture file, or its JSON text.
  std::string architecture = {};
  /// A RustyML file may have a sidecar: a text file named PATH.version that holds the release, and optionally
  /// a schema tag of the user's own. If this is set, a file whose sidecar lacks that tag is refused.
  std::optional<std::string> tag = {};
  /// Maps a safetensors file instead of reading it. The file must not be changed in place while the model
  /// lives; saving over it is safe.
  bool map = false;
  Limits limits = {};
  WorkOptions work = {};
  /// Which rounds of a boosted model to use: "all", "best" (the one that early stopping chose) or a number,
  /// such as "100" for the first hundred. Empty means those that the library which saved the file would use.
  std::string rounds = {};
  /// Opens the arrays of a portable file, or of shards, that another program has rewritten without dropping
  /// modelkeep's entries. The result is of the kind "tensors", and a warning says what could not be verified.
  /// A sound file opens as usual, and one whose header is intact is still refused if its data is damaged.
  bool recover = false;
};

/// The defaults write the format that the extension names, durably.
struct SaveOptions {
  /// A format of LoadOptions, or the one-way "json" or "csv". Empty means by the path's extension, where
  /// ".bin" is the format that the model came from; for bytes it means "safetensors".
  std::string format = {};
  /// Empty means the version that the model came in, or else the format's default.
  std::string version = {};
  /// Syncs the file and its folder. Without it a save still survives a kill, but not a power cut.
  bool durable = true;
  /// Writes the sidecar PATH.version beside a RustyML file. One that exists is updated either way.
  bool sidecar = false;
  /// The schema tag for that sidecar; unset keeps the one it has.
  std::optional<std::string> tag = {};
  WorkOptions work = {};
  /// Writes an ordinary safetensors file, with none of modelkeep's entries and so with no checksums. It holds
  /// only arrays and metadata; a warning names any other value that is left out.
  bool plain = false;
  /// Writes safetensors shards that each hold at most this much data, such as "5GB", "500MiB" or "1000000".
  /// The path is then a folder, or the index in one. The model is replaced as a whole, and the folder's other
  /// files are kept. Empty means one file.
  std::string shard_size = {};
  /// Notes to add to the model's own, as `Model::with_notes` does. A format that cannot hold notes warns.
  Record notes = {};
};

/// Reads and validates a model of any format. Unless it is mapped, the model owns its data, so the file or
/// the bytes may then go. `path` may also be a pipe, or a descriptor such as /dev/stdin, but not a URL.
/// Throws IoError if the file cannot be read, CorruptFile if it is damaged, UnsupportedFormat if it is
/// too new or no model. Safe to call from several threads at once.
[[nodiscard]] MODELKEEP_API Model load(const std::filesystem::path& path, const LoadOptions& options = {});
[[nodiscard]] MODELKEEP_API Model load(std::span<const std::byte> bytes, const LoadOptions& options = {});

/// Replaces `path` atomically: after a failure, a kill or a power cut it holds the old content or the new,
/// whole. An existing file keeps its permissions and attributes. A pipe, a device or a descriptor such as
/// /dev/stdout is written directly. Throws UnsupportedFormat, naming the field, if the format cannot hold the
/// model, or IoError.
MODELKEEP_API void save(const Model& model, const std::filesystem::path& path,
                        const SaveOptions& options = {});
/// Saves a user's own state as a model of kind "record"; `load(path).fields()` returns it.
MODELKEEP_API void save(const Record& record, const std::filesystem::path& path,
                        const SaveOptions& options = {});
/// The bytes that `save` would write.
[[nodiscard]] MODELKEEP_API Bytes save_to_bytes(const Model& model, const SaveOptions& options = {});

}  // namespace modelkeep
