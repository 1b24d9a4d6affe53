#include "api/overview.h"

#include <utility>

#include "api/open.h"
#include "core/error_place.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/safetensors/reader.h"
#include "modelkeep/error.h"
#include "models/data/data_kinds.h"

namespace modelkeep {
namespace {

/// The file's model with null data in its tensors. Errors are those that `load` would give.
Model outline_of(const safetensors::Reader& reader, const std::string& file) {
  try {
    return {reader.kind(), reader.outline()};
  } catch (const InvalidInput& error) {
    throw CorruptFile(error.problem(), {file, error.place().offset, error.place().field});
  } catch (Error& error) {
    name_file(error, file);
    throw;
  }
}

}  // namespace

bool opens_as_stored(const Source& source, const LoadOptions& options) {
  return safetensors::starts_like_safetensors(source.head()) &&
         (options.format.empty() || ascii_lower(options.format) == safetensors::format_name) &&
         options.version.empty() && options.type.empty() && options.architecture.empty() && !options.tag &&
         options.rounds.empty();
}

FileOverview read_overview(const Source& source, const LoadOptions& options, ReadDepth depth) {
  const WorkScope scope(options.work);
  if (depth != ReadDepth::values && opens_as_stored(source, options)) {
    const safetensors::Reader reader(source, options.limits);
    if (only_holds_data(reader.kind())) {
      Model model = outline_of(reader, source.name());
      if (depth == ReadDepth::checksums) reader.check_data();
      Verification summary{std::string(safetensors::format_name), reader.version(), model.kind(),
                           reader.is_portable()};
      return {std::move(model), false, std::move(summary), reader.checkpoint()};
    }
  }
  const auto [format, decoded] = open_source(source, options);
  const bool may_be_checkpoint = format == safetensors::format_name && decoded.has_checksum;
  return {decoded.model,
          true,
          {std::string(format), decoded.version, decoded.type.empty() ? decoded.model.kind() : decoded.type,
           decoded.has_checksum},
          may_be_checkpoint ? safetensors::Reader(source).checkpoint() : std::nullopt};
}

}  // namespace modelkeep
