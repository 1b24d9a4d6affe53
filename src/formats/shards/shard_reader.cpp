#include "formats/shards/shard_reader.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/error_place.h"
#include "core/text.h"
#include "formats/safetensors/description.h"
#include "formats/shards/shard_progress.h"
#include "modelkeep/error.h"

namespace modelkeep::shards {
namespace {

/// A process may commonly have 1,024 files open, and `diff` reads two models.
constexpr std::size_t most_open_shards = 192;

/// Keeps a shard open for as long as one of its tensors is being read.
class ShardStream final : public TensorStream {
 public:
  ShardStream(std::shared_ptr<const Shard> shard, std::size_t position)
      : shard_(std::move(shard)), stream_(shard_->reader().stream(position)) {}

  void read(std::span<std::byte> out) override { stream_->read(out); }

 private:
  std::shared_ptr<const Shard> shard_;
  std::unique_ptr<TensorStream> stream_;
};

}  // namespace

ShardReader::ShardReader(const Source& index, const LoadOptions& options)
    : source_(index),
      options_{.limits = options.limits, .recover = options.recover},
      index_(index, options.limits, options.recover),
      slots_(index_.shards.size()),
      places_(index_.shard_of.size()) {
  for (std::size_t position = 0; position < places_.size(); ++position)
    slots_[index_.shard_of[position]].members.push_back(position);
  if (options.recover && index_.description) forget_description_if_stale();
}

void ShardReader::forget_description_if_stale() {
  std::optional<IndexDescription> description = std::exchange(index_.description, std::nullopt);
  std::vector<std::string> strangers;
  for (std::size_t shard = 0; shard < slots_.size(); ++shard) {
    if (open_shard(shard)->header_checksum() != description->shard_checksums[shard])
      strangers.push_back(in_quotes(index_.shards[shard]));
  }
  if (strangers.empty()) {
    index_.description = std::move(description);
    return;
  }
  warn(fmt::format(
      "{}: only arrays are recovered; unverified, as rewritten, damaged or left from another save: {}",
      source_.name(), listing(strangers, "and")));
}

std::shared_ptr<const Shard> ShardReader::open_shard(std::size_t shard) const {
  const std::scoped_lock lock(mutex_);
  Slot& slot = slots_[shard];
  if (slot.open) return slot.open;
  auto opened = std::make_shared<const Shard>(source_, index_.shards[shard], options_);
  compare_with_index(shard, *opened);
  learn_places(shard, *opened);
  for (const std::string& name : opened->reader().facts().not_run) not_run_.insert(name);
  if (kept_open_.size() == most_open_shards) {
    slots_[kept_open_.front()].open.reset();
    kept_open_.pop_front();
  }
  kept_open_.push_back(shard);
  return slot.open = std::move(opened);
}

void ShardReader::compare_with_index(std::size_t shard, const Shard& opened) const {
  const auto refuse = [&](std::string problem) {
    throw CorruptFile(std::move(problem), {.file = opened.file()});
  };
  const std::vector<std::size_t>& members = slots_[shard].members;
  for (const auto& [name, in_shard] : opened.tensors()) {
    const auto position = find(name);
    if (position && index_.shard_of[*position] == shard) continue;
    refuse(fmt::format(
        "this shard holds {}, which its index {}", in_quotes(name),
        position ? "puts in " + in_quotes(index_.shards[index_.shard_of[*position]]) : "does not list"));
  }
  if (opened.tensors().size() != members.size()) {
    std::vector<bool> held(count());
    for (const auto& [name, in_shard] : opened.tensors()) held[find(name).value()] = true;
    const std::size_t lacking =
        *std::ranges::find_if(members, [&](std::size_t member) { return !held[member]; });
    refuse(fmt::format("this shard lacks {}, which its index puts here",
                       in_quotes(index_.arrays.entries[lacking].name)));
  }
  if (index_.description && opened.header_checksum() != index_.description->shard_checksums[shard]) {
    refuse(fmt::format(
        "this is not the shard that was saved with its index, but one that was rewritten or comes "
        "from another save; {}",
        safetensors::way_out));
  }
}

void ShardReader::learn_places(std::size_t shard, const Shard& opened) const {
  Slot& slot = slots_[shard];
  for (const auto& [name, in_shard] : opened.tensors()) {
    Place& place = places_[find(name).value()];
    TensorInfo stored = opened.reader().info(in_shard);
    if (!slot.known) {
      slot.bytes += stored.bytes();
      place = {in_shard, std::move(stored)};
    } else if (place.in_shard != in_shard || place.info.dtype != stored.dtype ||
               place.info.shape != stored.shape) {
      // The shard was closed to make room for others, and is no longer the same.
      throw SourceReplaced(opened.file());
    }
  }
  if (!std::exchange(slot.known, true)) slot.metadata = opened.metadata();
}

const ShardReader::Slot& ShardReader::known_slot(std::size_t shard) const {
  std::unique_lock lock(mutex_);
  const bool known = slots_[shard].known;
  lock.unlock();
  if (!known) (void)open_shard(shard);
  return slots_[shard];
}

FileFacts ShardReader::facts() const {
  if (!index_.description) {
    const std::scoped_lock lock(mutex_);
    return {.kind = std::string(safetensors::tensors_kind), .not_run = {not_run_.begin(), not_run_.end()}};
  }
  return {.kind = index_.description->kind, .version = std::to_string(index_version), .has_checksum = true};
}

TensorInfo ShardReader::info(std::size_t position) const {
  (void)known_slot(index_.shard_of[position]);
  return places_[position].info;
}

Record ShardReader::notes() const {
  if (!index_.description) return {};
  return safetensors::read_notes(index_.description->json,
                                 {.file = source_.name(), .field = std::string(safetensors::description_key)},
                                 std::min(options_.limits.nesting, Limits().nesting));
}

std::optional<std::size_t> ShardReader::find(std::string_view name) const { return index_.arrays.find(name); }

Record ShardReader::fields(FunctionRef<Tensor(std::size_t)> tensor_at) const {
  for (std::size_t shard = 0; shard < slots_.size(); ++shard) (void)known_slot(shard);
  if (!index_.description) return flat_fields(tensor_at);
  // Reading bytes and text is no part of the work whose progress the caller is told.
  const WorkOptions quiet{.on_progress = [](std::uint64_t /*done*/, std::uint64_t /*total*/) {}};
  const WorkScope scope(quiet);
  return safetensors::read_fields(
      index_.description->json, index_.arrays,
      [&](std::size_t position, bool needs_values) {
        return needs_values ? read(position, false) : tensor_at(position);
      },
      {.file = source_.name(), .field = std::string(safetensors::description_key)},
      std::min(options_.limits.nesting, Limits().nesting));
}

/// The fields of an index that has no description: the same that one plain file would have.
Record ShardReader::flat_fields(FunctionRef<Tensor(std::size_t)> tensor_at) const {
  Record tensors;
  for (std::size_t position = 0; position < count(); ++position)
    tensors.set(index_.arrays.entries[position].name, tensor_at(position));
  Record metadata;
  std::set<std::string> disputed;
  for (const Slot& slot : slots_) {
    for (const Field& entry : slot.metadata) {
      if (!metadata.contains(entry.name)) metadata.set(entry.name, entry.value);
      if (metadata.at(entry.name) != entry.value) disputed.insert(in_quotes(entry.name));
    }
  }
  if (!disputed.empty()) {
    warn(fmt::format("{}: the shards disagree on the metadata {}; the first value is kept", source_.name(),
                     listing(std::vector(disputed.begin(), disputed.end()), "and")));
  }
  Record fields{{std::string(safetensors::tensors_field), std::move(tensors)}};
  if (!metadata.empty()) fields.set(std::string(safetensors::metadata_field), std::move(metadata));
  return fields;
}

std::unique_ptr<TensorStream> ShardReader::stream(std::size_t position) const {
  auto shard = open_shard(index_.shard_of[position]);
  return std::make_unique<ShardStream>(std::move(shard), places_[position].in_shard);
}

Tensor ShardReader::read(std::size_t position, bool map) const {
  const auto shard = open_shard(index_.shard_of[position]);
  return shard->reader().read(places_[position].in_shard, map);
}

void ShardReader::for_each_shard(FunctionRef<void(const Slot&, const TensorReader&)> visit) const {
  std::uint64_t total = 0;
  for (std::size_t shard = 0; shard < slots_.size(); ++shard) total += known_slot(shard).bytes;
  std::uint64_t done = 0;
  for (std::size_t shard = 0; shard < slots_.size(); ++shard) {
    const ShardProgress progress(done, slots_[shard].bytes, total);
    const auto opened = open_shard(shard);
    try {
      visit(slots_[shard], opened->reader());
    } catch (Error& error) {
      name_file(error, opened->file());
      throw;
    }
    done += slots_[shard].bytes;
  }
}

std::vector<Tensor> ShardReader::read_all(bool map) const {
  std::vector<Tensor> tensors(count());
  for_each_shard([&](const Slot& slot, const TensorReader& reader) {
    const std::vector<Tensor> stored = reader.read_all(map);
    for (const std::size_t position : slot.members) tensors[position] = stored[places_[position].in_shard];
  });
  return tensors;
}

void ShardReader::check() const {
  for_each_shard([](const Slot& /*slot*/, const TensorReader& reader) { reader.check(); });
}

}  // namespace modelkeep::shards
