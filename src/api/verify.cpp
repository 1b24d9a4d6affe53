#include "modelkeep/verify.h"

#include "api/open.h"
#include "api/probes.h"
#include "core/error_place.h"
#include "core/work_scope.h"
#include "formats/model_folder.h"
#include "modelkeep/error.h"
#include "models/data/data_kinds.h"

namespace modelkeep {
namespace {

Verification verify_source(const Source& source, const LoadOptions& options) {
  const auto [format, facts, contents] = open_contents(source, options);
  Verification found{std::string(format), facts.version, facts.type, facts.has_checksum};
  try {
    if (contents.reader() != nullptr) contents.reader()->check();
    if (!only_holds_data(facts.kind)) found.replayed_rows = replay_probes(contents.outline());
  } catch (Error& error) {
    name_file(error, source.name());
    throw;
  }
  return found;
}

}  // namespace

Verification verify(const std::filesystem::path& path, const LoadOptions& options) {
  const WorkScope scope(options.work);
  return with_source(path, [&](const Source& source) { return verify_source(source, options); });
}

}  // namespace modelkeep
