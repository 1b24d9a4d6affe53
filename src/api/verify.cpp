#include "modelkeep/verify.h"

#include <optional>

#include "api/open.h"
#include "api/overview.h"
#include "api/probes.h"
#include "core/error_place.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/safetensors/reader.h"
#include "io/leaves.h"
#include "modelkeep/error.h"
#include "models/data/data_kinds.h"

namespace modelkeep {
namespace {

/// The tensor at the dotted path `name`. In a flat set of tensors, the path is just the tensor's own name.
Tensor tensor_named(std::string_view name, std::string_view kind, const Record& fields,
                    const std::string& file) {
  const Value* flat = kind == safetensors::tensors_kind ? fields.find(safetensors::tensors_field) : nullptr;
  std::optional<Tensor> found;
  std::vector<std::string> others;
  for_each_leaf(flat != nullptr ? flat->record() : fields, [&](const std::string& path, const Value& leaf) {
    if (leaf.type() != ValueType::tensor || found) return;
    if (path == name) found = leaf.tensor();
    others.push_back(in_quotes(path));
  });
  if (found) return *found;
  throw StructureMismatch(
      "no such tensor; the file has " + (others.empty() ? "none" : listing(others, "and")),
      {.file = file, .field = std::string(name)});
}

Tensor tensor_in(const Source& source, std::string_view name, const LoadOptions& options) {
  if (opens_as_stored(source, options)) {
    const safetensors::Reader reader(source, options.limits);
    if (std::optional<Tensor> stored = reader.tensor(name, options.map)) return *stored;
    // No array has that name. It may still be a tensor of text, which is stored as two arrays under other
    // names and which the outline puts together again.
    const Tensor described = tensor_named(name, reader.kind(), reader.outline(), source.name());
    if (described.dtype() == DType::text) return described;
  }
  const Model model = open_source(source, options).decoded.model;
  return tensor_named(name, model.kind(), model.fields(), source.name());
}

}  // namespace

Verification verify(const std::filesystem::path& path, const LoadOptions& options) {
  const WorkScope scope(options.work);
  FileOverview found = with_source(
      path, [&](const Source& source) { return read_overview(source, options, ReadDepth::checksums); });
  try {
    if (!only_holds_data(found.model.kind())) found.summary.replayed_rows = replay_probes(found.model);
  } catch (Error& error) {
    name_file(error, path.string());
    throw;
  }
  return found.summary;
}

Tensor load_tensor(const std::filesystem::path& path, std::string_view name, const LoadOptions& options) {
  const WorkScope scope(options.work);
  return with_source(path, [&](const Source& source) { return tensor_in(source, name, options); });
}

}  // namespace modelkeep
