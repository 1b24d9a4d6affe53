// Reads one tensor of a file, and no more of the file than its format needs for that.

#include <optional>

#include "api/open.h"
#include "core/saved_state.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/model_folder.h"
#include "io/leaves.h"
#include "modelkeep/error.h"
#include "modelkeep/verify.h"
#include "models/data/data_kinds.h"

namespace modelkeep {
namespace {

/// The tensor at the dotted path `name`. In a flat set of tensors, the path is just the tensor's own name.
Tensor tensor_named(std::string_view name, const Model& model, const std::string& file) {
  const Record* flat = named_tensors(model);
  const Record& fields = flat != nullptr ? *flat : model.fields();
  if (const Value* found = saved_state::find_tensor(fields, name)) return found->tensor();
  std::vector<std::string> others;
  for_each_leaf(fields, [&](const std::string& path, const Value& leaf) {
    if (leaf.type() == ValueType::tensor) others.push_back(in_quotes(path));
  });
  throw StructureMismatch(
      "no such tensor; the file has " + (others.empty() ? "none" : listing(others, "and")),
      {.file = file, .field = std::string(name)});
}

Tensor tensor_in(const Source& source, std::string_view name, const LoadOptions& options) {
  std::optional<OpenedReader> stored = open_reader(source, options);
  if (const auto position = stored ? stored->reader->find(name) : std::nullopt)
    return stored->reader->read(*position, options.map);
  const Contents contents = open_contents(source, options, std::move(stored)).contents;
  const Tensor found = tensor_named(name, contents.outline(), source.name());
  const auto position = contents.position_at(found.data());
  return position ? contents.reader()->read(*position, options.map) : found;
}

}  // namespace

Tensor load_tensor(const std::filesystem::path& path, std::string_view name, const LoadOptions& options) {
  const WorkScope scope(options.work);
  return with_source(path, [&](const Source& source) { return tensor_in(source, name, options); });
}

}  // namespace modelkeep
