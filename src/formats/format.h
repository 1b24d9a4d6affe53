#pragma once

// What a file format supplies to load and save. Each format fills in one Format, and `all_formats` lists
// them. To open a file, load asks every format how well it matches and tries the decoders, best match first.
// To save, it picks a format by name or extension and runs its encoder.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/function_ref.h"
#include "formats/contents.h"
#include "formats/tensor_reader.h"
#include "io/byte_sink.h"
#include "io/source.h"
#include "modelkeep/file.h"

namespace modelkeep {

/// How well a file's first bytes and name fit a format.
enum class Match : std::uint8_t {
  no,
  /// The format has no header, so only parsing can tell.
  by_trial,
  /// The file starts as the format does, but another file could do so by chance. Other formats are still
  /// tried, and if none opens the file, this format's error is the one reported.
  likely,
  /// The file starts with the format's magic bytes, or ends inside them. No other format is tried.
  certain,
};

/// A model and what its file says of itself.
struct Decoded {
  Model model;
  /// As SaveOptions::version spells it.
  std::string version = {};
  /// The source library's name for the type, if it has one.
  std::string type = {};
  bool has_checksum = false;
  std::optional<CheckpointInfo> checkpoint = {};
};

/// One way of laying a model out in a file. Errors need not name the file: load and save add it, and
/// load turns an InvalidInput from a model's validation into CorruptFile.
struct Format {
  /// As the options spell it. A library with several layouts has a Format for each, all of one name.
  std::string_view name;
  /// The extension that selects it when saving, if any.
  std::string_view extension = {};
  /// Both are null for a one-way export.
  Match (*match)(const Source& source) = nullptr;
  Decoded (*decode)(const Source& source, const LoadOptions& options) = nullptr;
  /// Set if `decode` itself acts on the `type`, `version` and `tag` options, to what a message calls such
  /// files. Otherwise load compares the version with the decoded one, and refuses the other two.
  std::string_view checks_stated_options_of = {};
  /// Applies the `type` option to a model that came from this format with its type left open, and has since
  /// been saved in another. Returns nothing for any other model.
  std::optional<Model> (*apply_type)(const Model& model, std::string_view type) = nullptr;
  /// Whether the model is of a kind that this layout is for; null means every kind.
  bool (*suits)(const Model& model) = nullptr;
  /// Null for a format that is only read. Throws UnsupportedFormat, naming the field, for what the layout
  /// cannot hold.
  void (*encode)(const Model& model, const SaveOptions& options, ByteSink& sink) = nullptr;
  /// For a library that has a JSON spelling of its format too: takes the place of `encode` for a ".json"
  /// path.
  void (*encode_json)(const Model& model, const SaveOptions& options, ByteSink& sink) = nullptr;
  /// For a format that keeps a second file beside the model: puts what `produce` writes at `path`, and brings
  /// the other file up to date. Null means `write_atomically`.
  void (*write_file)(const Model& model, const SaveOptions& options, const std::filesystem::path& path,
                     FunctionRef<void(ByteSink&)> produce) = nullptr;
  /// For a format of tensors, whose files can then be larger than memory: reads only the table of contents.
  std::unique_ptr<TensorReader> (*open)(const Source& source, const LoadOptions& options) = nullptr;
  /// `encode` for a model whose tensors may still be in another file. `suits` is asked about its outline.
  void (*encode_contents)(const Contents& contents, const SaveOptions& options, ByteSink& sink) = nullptr;
  /// Whether `load_weights` takes its files, which must then have a header.
  bool holds_weights = false;
  /// Whether the encoder writes only what the answers need, so that its file is no substitute for the one
  /// that the library wrote.
  bool abridges = false;
  /// Whether its encoder writes the model's notes. If not, save warns that they are left out.
  bool holds_notes = false;
  /// For a format whose encoder heeds the option `plain`: what such a file would lose of the model, in words.
  std::vector<std::string> (*lost_if_plain)(const Model& model) = nullptr;
  /// For a format that heeds the option `shard_size`: replaces the model in a folder.
  void (*write_shards)(const Contents& contents, const std::filesystem::path& path,
                       const SaveOptions& options) = nullptr;
};

/// Reads everything that a reader has.
[[nodiscard]] Decoded decode_all(const TensorReader& reader, bool map);

/// The `decode` of a format that has an `open`.
template <auto Open>
Decoded decode_with(const Source& source, const LoadOptions& options) {
  return decode_all(*Open(source, options), options.map);
}

/// The `encode` of a format that has an `encode_contents`.
template <auto EncodeContents>
void encode_with(const Model& model, const SaveOptions& options, ByteSink& sink) {
  EncodeContents(Contents(model), options, sink);
}

Format catboost_format();
Format csv_format();
Format grx_format();
Format json_format();
Format lightgbm_format();
Format numpy_format();
Format pytorch_format();
Format rclib_format();
Format rustyml_format();
Format rustyml_json_format();
Format rustyml_json_network_format();
Format rustyml_network_format();
Format safetensors_format();
Format shards_format();
Format xgboost_format();

[[nodiscard]] const std::vector<Format>& all_formats();

/// `certain` if the source starts with `magic` or is cut off inside it.
[[nodiscard]] Match match_magic(const Source& source, std::string_view magic);

/// The text of `origin.NAME`, or empty. Decoders set `origin.format` to their own name.
[[nodiscard]] std::string origin_text(const Model& model, std::string_view name);

}  // namespace modelkeep
