// The JSON export: a model's kind and fields, for other programs to read. It cannot be loaded again.

#include "formats/format.h"
#include "io/json_writer.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

void encode_json(const Model& model, const SaveOptions& options, ByteSink& sink) {
  if (!options.version.empty()) throw UnsupportedFormat("the JSON export has no versions");
  write_json(Record{{"kind", model.kind()}, {"fields", model.fields()}}, sink);
}

}  // namespace

Format json_format() { return {.name = "json", .extension = ".json", .encode = encode_json}; }

}  // namespace modelkeep
