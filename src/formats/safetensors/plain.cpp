#include "formats/safetensors/plain.h"

#include <fmt/format.h>

#include <memory>
#include <unordered_set>

#include "core/saved_state.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/safetensors/description.h"
#include "formats/safetensors/flat_fields.h"
#include "modelkeep/error.h"
#include "models/data/data_kinds.h"

namespace modelkeep::safetensors {
namespace {

/// Fields taken apart, and kept alive for the arrays that point into them.
struct PlainArrays {
  explicit PlainArrays(const Model& model)
      : fields(saved_state::plain_fields(model.fields())), flat(model.kind(), fields) {}

  Record fields;
  FlatFields flat;
};

void list_lost_values(const Value& value, const std::string& path, std::vector<std::string>& lost) {
  switch (value.type()) {
    case ValueType::tensor:
      // Text is stored as two arrays of numbers, which nothing in a plain file joins again.
      if (value.tensor().dtype() == DType::text) lost.push_back("the type of " + in_quotes(path));
      break;
    case ValueType::bytes: break;
    case ValueType::list:
      for (std::size_t i = 0; i < value.list().size(); ++i)
        list_lost_values(value.list()[i], path + '.' + std::to_string(i), lost);
      break;
    case ValueType::record:
      for (const Field& field : value.record()) list_lost_values(field.value, path + '.' + field.name, lost);
      break;
    case ValueType::tagged:
      // Such a tag says how to read the array, for example as complex numbers.
      if (value.tagged().value().type() == ValueType::tensor)
        lost.push_back("the type of " + in_quotes(path));
      list_lost_values(value.tagged().value(), path, lost);
      break;
    default: lost.push_back(in_quotes(path));
  }
}

/// A tie costs a file a few bytes and a plain file the whole tensor, so a small file could fill a disk.
void check_growth(const Contents& contents, const std::vector<Array>& arrays) {
  constexpr double free_bytes = 1U << 30U;
  constexpr double max_growth = 1024;
  std::unordered_set<const std::byte*> seen;
  double stored = 0;
  double written = 0;
  for (const Array& array : arrays) {
    const std::optional<std::size_t> position = contents.position_at(array.data);
    const auto bytes =
        static_cast<double>(position ? contents.reader()->info(*position).bytes() : array.entry.size);
    written += bytes;
    if (seen.insert(array.data).second) stored += bytes;
  }
  if (written <= free_bytes + (max_growth * stored)) return;
  throw UnsupportedFormat(
      fmt::format("a plain file repeats each tied tensor, which would turn {:.0f} bytes into {:.0f}; the "
                  "limit is 1 GiB plus "
                  "1,024 times as many",
                  stored, written));
}

/// FlatFields tells apart two arrays whose paths read the same, by adding "#2" to one.
void warn_of_suffixes(const Record& tensors) {
  std::vector<std::string> names;
  for (const Field& field : tensors) {
    const std::size_t mark = field.name.rfind('#');
    if (mark != std::string::npos && tensors.contains(field.name.substr(0, mark)))
      names.push_back(in_quotes(field.name));
  }
  if (!names.empty())
    warn("a plain file tells arrays of one path apart by a number: " + listing(names, "and"));
}

}  // namespace

std::vector<std::string> lost_in_plain_file(const Model& model) {
  std::vector<std::string> lost;
  if (!only_holds_data(model.kind())) lost.push_back("the kind " + in_quotes(model.kind()));
  for (const Field& field : saved_state::plain_fields(model.fields())) {
    if (model.kind() != tensors_kind || (field.name != metadata_field && field.name != "origin")) {
      list_lost_values(field.value, field.name, lost);
    } else if (field.name == metadata_field) {
      for (const Field& entry : field.value.record()) {
        if (!fits_metadata(entry)) lost.push_back("the metadata entry " + in_quotes(entry.name));
      }
    }
  }
  if (!model.notes().empty()) lost.emplace_back("the notes");
  return lost;
}

Contents plain_contents(const Contents& contents) {
  const Model& model = contents.outline();
  if (const std::vector<std::string> lost = lost_in_plain_file(model); !lost.empty())
    warn("a plain file holds only arrays and metadata, so it leaves out " + listing(lost, "and"));

  const auto parts = std::make_shared<const PlainArrays>(model);
  check_growth(contents, parts->flat.arrays);
  Record tensors;
  for (const Array& array : parts->flat.arrays)
    tensors.set(array.entry.name, Tensor(array.entry.dtype, array.entry.shape, array.data, parts));
  if (model.kind() != tensors_kind) warn_of_suffixes(tensors);
  Record fields{{std::string(tensors_field), std::move(tensors)}};
  // A set that came with no metadata goes back as it came, which every loader accepts.
  if (model.kind() != tensors_kind || model.fields().contains(metadata_field)) {
    Record metadata;
    for (const auto& [key, text] : parts->flat.metadata) metadata.set(key, text);
    if (!metadata.contains(format_key)) metadata.set(std::string(format_key), pytorch_format);
    fields.set(std::string(metadata_field), std::move(metadata));
  }
  return contents.with(Model(tensors_kind, std::move(fields)));
}

}  // namespace modelkeep::safetensors
