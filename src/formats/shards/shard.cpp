#include "formats/shards/shard.h"

#include "core/error_place.h"
#include "core/saved_state.h"
#include "core/text.h"
#include "formats/format.h"
#include "formats/safetensors/description.h"
#include "io/hex.h"
#include "io/paths.h"
#include "modelkeep/error.h"
#include "models/data/data_kinds.h"

namespace modelkeep::shards {
namespace {

bool is_local(const Source& source) { return source.path() && !is_url(*source.path()); }

/// A save changes no shard for as long as the old index names it. So a file that was opened while the index
/// was still in place is the one that the index means.
Source open_beside(const Source& index, const std::string& name) {
  // A pipe or a device would be waited for, or read without end.
  std::error_code unknown;
  if (is_local(index) && std::filesystem::is_other(index.path()->parent_path() / name, unknown))
    throw CorruptFile("the shard " + in_quotes(name) + " is no regular file", {.file = index.name()});
  try {
    Source shard = index.sibling(name);
    index.expect_not_replaced();
    return shard;
  } catch (const IoError& error) {
    if (error.code() != std::errc::no_such_file_or_directory) throw;
    index.expect_not_replaced();
    throw CorruptFile("the shard " + in_quotes(name) + " is missing", {.file = index.name()});
  }
}

std::unique_ptr<TensorReader> open_flat_file(const Source& source, const LoadOptions& options) {
  for (const Format& format : {safetensors_format(), pytorch_format()}) {
    if (format.match(source) >= Match::likely) return format.open(source, options);
  }
  if (text_of(source.head()).starts_with("version https://git-lfs"))
    throw CorruptFile("this is a Git LFS pointer, not the shard itself; run `git lfs pull`");
  throw CorruptFile("expected a shard to be a safetensors or PyTorch file");
}

}  // namespace

Shard::Shard(const Source& index, const std::string& name, const LoadOptions& options)
    : source_(open_beside(index, name)) {
  try {
    reader_ = open_flat_file(source_, options);
    list_tensors();
  } catch (Error& error) {
    name_file(error, file());
    throw;
  }
}

void Shard::list_tensors() {
  if (const std::string kind = reader_->facts().kind; !only_holds_data(kind))
    throw CorruptFile(expected_found("a shard that holds tensors", "a model of the kind " + in_quotes(kind)));
  const Contents contents(reader_);
  const Record& fields = contents.outline().fields();
  const Record* flat = named_tensors(contents.outline());
  for (const Field& field : flat != nullptr ? *flat : saved_state::plain_fields(fields)) {
    const bool is_tensor = field.value.type() == ValueType::tensor;
    const auto position = is_tensor ? contents.position_at(field.value.tensor().data()) : std::nullopt;
    if (!position) {
      throw UnsupportedFormat(
          expected_found("a shard to hold only ordinary tensors", contents.describe(field.value)),
          {.field = field.name});
    }
    tensors_.emplace_back(field.name, *position);
  }
  if (flat != nullptr && fields.contains(safetensors::metadata_field))
    metadata_ = fields.at(safetensors::metadata_field).record();
}

std::optional<std::uint64_t> Shard::header_checksum() const {
  const std::string_view head = text_of(source_.head());
  if (!reader_->facts().has_checksum || !safetensors::starts_like_safetensors(source_.head()))
    return std::nullopt;
  return from_hex64(head.substr(std::min(head.size(), safetensors::checksum_offset), hex64_digits));
}

}  // namespace modelkeep::shards
