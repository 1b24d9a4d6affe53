#include "modelkeep/verify.h"

#include <optional>

#include "api/open.h"
#include "api/probes.h"
#include "api/survey.h"
#include "core/error_place.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/safetensors/reader.h"
#include "io/leaves.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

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

}  // namespace

Verification verify(const std::filesystem::path& path, const LoadOptions& options) {
  const WorkScope scope(options.work);
  Survey found =
      with_source(path, [&](const Source& source) { return survey(source, options, Depth::checksums); });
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
  const Source source = Source::open(path);
  if (opens_as_stored(source, options)) {
    const safetensors::Reader reader(source, options.limits);
    if (std::optional<Tensor> stored = reader.tensor(name, options.map)) return *stored;
    // Text is stored as two arrays under other names, and an outline holds it decoded.
    const Tensor described = tensor_named(name, reader.kind(), reader.outline(), source.name());
    if (described.dtype() == DType::text) return described;
  }
  const Model model = open_source(source, options).decoded.model;
  return tensor_named(name, model.kind(), model.fields(), source.name());
}

}  // namespace modelkeep
