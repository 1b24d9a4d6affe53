#include "formats/safetensors/reader.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/record_access.h"
#include "core/work_scope.h"
#include "formats/safetensors/recovery.h"

namespace modelkeep::safetensors {

Reader::Reader(const Source& source, const Limits& limits, bool recover)
    : source_(source), header_(source, std::min(limits.header_bytes, Limits().header_bytes), recover) {
  if (header_.stale_description) warn_of_recovery(source, header_);
  if (header_.description)
    description_.emplace(header_, source.name(), std::min(limits.nesting, Limits().nesting));
}

FileFacts Reader::facts() const {
  if (!description_) return {.kind = std::string(tensors_kind)};
  return {.kind = description_->kind(),
          .version = std::to_string(description_->version()),
          .has_checksum = true,
          .checkpoint = description_->checkpoint()};
}

TensorInfo Reader::info(std::size_t position) const {
  return {header_.entries[position].dtype, header_.entries[position].shape};
}

Data Reader::all_data() const {
  std::vector<const Entry*> entries;
  entries.reserve(header_.entries.size());
  for (const std::size_t index : header_.by_offset) entries.push_back(&header_.entries[index]);
  return {source_, header_.data_start, std::move(entries)};
}

/// For each position, the index of its entry in `all_data`.
std::vector<std::size_t> Reader::ranks_by_offset() const {
  std::vector<std::size_t> ranks(count());
  for (std::size_t i = 0; i < count(); ++i) ranks[header_.by_offset[i]] = i;
  return ranks;
}

Record Reader::assemble(TensorSource tensors) const {
  if (description_) return description_->fields(tensors);
  Record named = RecordAccess::with_room(count());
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

Record Reader::fields(FunctionRef<Tensor(std::size_t)> tensor_at) const {
  // These reads are no part of the work whose progress the caller is told.
  const WorkOptions quiet{.on_progress = [](std::uint64_t /*done*/, std::uint64_t /*total*/) {}};
  const WorkScope scope(quiet);
  return assemble([&](std::size_t position, bool needs_values) {
    return needs_values ? read(position, false) : tensor_at(position);
  });
}

std::unique_ptr<TensorStream> Reader::stream(std::size_t position) const {
  return stream_entry(source_, header_.data_start, header_.entries[position]);
}

Record Reader::notes() const { return description_ ? description_->notes() : Record(); }

std::optional<std::size_t> Reader::find(std::string_view name) const { return header_.find(name); }

Tensor Reader::read(std::size_t position, bool map) const {
  const Data data(source_, header_.data_start, {&header_.entries[position]});
  return (map ? data.map() : data.read()).front();
}

std::vector<Tensor> Reader::read_all(bool map) const {
  std::vector<Tensor> tensors = map ? all_data().map() : all_data().read();
  if (std::ranges::is_sorted(header_.by_offset)) return tensors;
  std::vector<Tensor> by_position;
  by_position.reserve(count());
  for (const std::size_t i : ranks_by_offset()) by_position.push_back(std::move(tensors[i]));
  return by_position;
}

/// Building the fields of many small tensors takes as long as reading them, so one thread does that while the
/// others read. It gives up if a field needs an array's values, or is faulty, since damage to the data must
/// be reported first. The fields are then built afterwards.
Record Reader::assemble_while_reading() const {
  const std::vector<std::size_t> ranks = ranks_by_offset();
  std::optional<Record> fields;
  std::vector<Tensor> tensors;
  all_data().read([&](Data::TensorAt tensor_at) {
    try {
      fields = assemble([&](std::size_t position, bool needs_values) {
        if (needs_values) throw Error("the values have not been read yet");
        return tensor_at(ranks[position]);
      });
    } catch (const Error&) {
      for (const std::size_t rank : ranks) tensors.push_back(tensor_at(rank));
    }
  });
  if (fields) return *std::move(fields);
  return assemble([&](std::size_t position, bool /*needs_values*/) { return std::move(tensors[position]); });
}

Record Reader::read_fields(bool map) const {
  constexpr std::size_t many = 512;
  if (!map && count() >= many) return assemble_while_reading();
  std::vector<Tensor> tensors = read_all(map);
  return assemble([&](std::size_t position, bool /*needs_values*/) { return std::move(tensors[position]); });
}

void Reader::check() const { all_data().check(); }

}  // namespace modelkeep::safetensors
