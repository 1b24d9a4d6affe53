// The JSON export: a model's kind and fields, for other programs to read. It cannot be loaded again.

#include "formats/format.h"
#include "io/json_writer.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

void encode_json(const Model& model, const SaveOptions& options, ByteSink& sink) {
  if (!options.version.empty()) throw UnsupportedFormat("the JSON export has no versions");
  Record exported{{"kind", model.kind()}, {"fields", model.fields()}};
  if (!model.notes().empty()) exported.set("notes", model.notes());
  write_json(exported, sink);
}

}  // namespace

Format json_format() {
  return {.name = "json", .extension = ".json", .encode = encode_json, .holds_notes = true};
}

}  // namespace modelkeep
