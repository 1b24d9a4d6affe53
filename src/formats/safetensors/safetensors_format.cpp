#include "core/text.h"
#include "formats/format.h"
#include "formats/safetensors/reader.h"
#include "formats/safetensors/writer.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

constexpr std::string_view extension = ".safetensors";

Match match(const Source& source) {
  if (safetensors::starts_like_safetensors(source.head())) return Match::certain;
  // Too little is left of a file that is cut off this early, so its name decides whose error is shown.
  const bool stub = source.size() <= safetensors::prefix_bytes;
  return stub && source.path() && source.path()->extension() == extension ? Match::likely : Match::no;
}

Decoded decode(const Source& source, const LoadOptions& options) {
  const safetensors::Reader reader(source, options.limits);
  return {.model = Model(reader.kind(), reader.fields(options.map)),
          .version = reader.version(),
          .has_checksum = reader.is_portable()};
}

void encode(const Model& model, const SaveOptions& options, ByteSink& sink) {
  const std::string version = std::to_string(safetensors::portable_version);
  if (!options.version.empty() && options.version != version) {
    throw UnsupportedFormat(expected_found(version, in_quotes(options.version)), {.field = "version"});
  }
  safetensors::write_portable(model.kind(), model.fields(), std::nullopt, sink);
}

}  // namespace

Format safetensors_format() {
  return {.name = safetensors::format_name,
          .extension = extension,
          .match = match,
          .decode = decode,
          .encode = encode};
}

}  // namespace modelkeep
