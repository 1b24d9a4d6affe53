#include "formats/safetensors/reader.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace modelkeep::safetensors {

Reader::Reader(const Source& source, const Limits& limits)
    : source_(source), header_(source, std::min(limits.header_bytes, Limits().header_bytes)) {
  if (header_.description)
    description_.emplace(header_, source.name(), std::min(limits.nesting, Limits().nesting));
}

std::string Reader::version() const { return description_ ? std::to_string(description_->version()) : ""; }

std::string_view Reader::kind() const { return description_ ? description_->kind() : tensors_kind; }

std::optional<CheckpointInfo> Reader::checkpoint() const {
  return description_ ? description_->checkpoint() : std::nullopt;
}

Data Reader::all_data() const {
  std::vector<const Entry*> entries;
  entries.reserve(header_.entries.size());
  for (const std::size_t index : header_.by_offset) entries.push_back(&header_.entries[index]);
  return {source_, header_.data_start, std::move(entries)};
}

Record Reader::assemble(TensorSource tensors) const {
  if (description_) return description_->fields(tensors);
  Record named;
  for (std::size_t index = 0; index < header_.entries.size(); ++index) {
    named.set(header_.entries[index].name, tensors(index, false));
  }
  Record fields;
  fields.set(std::string(tensors_field), std::move(named));
  if (header_.metadata) {
    Record metadata;
    for (const auto& [key, text] : *header_.metadata) metadata.set(key, text);
    fields.set(std::string(metadata_field), std::move(metadata));
  }
  return fields;
}

Record Reader::fields(bool map) const {
  std::vector<Tensor> tensors = map ? all_data().map() : all_data().read();
  std::vector<Tensor*> of_entry(tensors.size());
  for (std::size_t i = 0; i < tensors.size(); ++i) of_entry[header_.by_offset[i]] = &tensors[i];
  return assemble([&](std::size_t entry, bool /*needs_values*/) { return std::move(*of_entry[entry]); });
}

Record Reader::outline() const {
  return assemble([&](std::size_t index, bool needs_values) {
    const Entry& entry = header_.entries[index];
    if (needs_values) return Data(source_, header_.data_start, {&entry}).read().front();
    return Tensor(entry.dtype, entry.shape, nullptr, nullptr);
  });
}

void Reader::check_data() const { all_data().check(); }

std::optional<Tensor> Reader::tensor(std::string_view name, bool map) const {
  const auto entry = header_.find(name);
  if (!entry) return std::nullopt;
  const Data data(source_, header_.data_start, {&header_.entries[*entry]});
  return (map ? data.map() : data.read()).front();
}

}  // namespace modelkeep::safetensors
