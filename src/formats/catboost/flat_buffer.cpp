#include "formats/catboost/flat_buffer.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/field_path.h"
#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep::catboost {
namespace {

using Offset = std::uint32_t;
using SlotOffset = std::uint16_t;

constexpr Slot whole_table{0, ""};
/// CatBoost shares a few short vectors between tables, so a sound file reads as a little more than its size.
constexpr std::size_t max_expansion = 4;

}  // namespace

FlatBuffer::FlatBuffer(std::span<const std::byte> bytes, std::size_t file_offset)
    : bytes_(bytes), file_offset_(file_offset), allowance_(max_expansion * bytes.size()) {}

FlatTable FlatBuffer::root(std::string path) {
  Offset position = 0;
  std::memcpy(&position, bytes_.data(), std::min(sizeof position, bytes_.size()));
  root_path_ = std::move(path);
  return {*this, position, 0};
}

std::string FlatBuffer::path_of(std::size_t route) const {
  if (route == 0) return root_path_;
  const auto& [parent, slot_name, index] = routes_[route];
  const std::string path = join_path(path_of(parent), slot_name);
  return index ? fmt::format("{}[{}]", path, *index) : path;
}

FlatTable FlatTable::child(Slot slot, std::size_t position, std::optional<std::size_t> index) const {
  buffer_->routes_.push_back({route_, slot.name, index});
  return {*buffer_, follow(slot, position), buffer_->routes_.size() - 1};
}

FlatTable::FlatTable(FlatBuffer& buffer, std::size_t position, std::size_t route)
    : buffer_(&buffer), position_(position), route_(route) {
  // The list of slots starts with its own size and the table's. A negative position wraps, and is refused.
  const auto list = static_cast<std::size_t>(static_cast<std::int64_t>(position) -
                                             read<std::int32_t>(whole_table, position));
  const std::size_t entries =
      bytes_at(whole_table, list, read<SlotOffset>(whole_table, list)).size() / sizeof(SlotOffset);
  if (entries < 2) fail(whole_table, "the table's list of fields is damaged");
  first_slot_ = list + (2 * sizeof(SlotOffset));
  slot_count_ = entries - 2;
}

void FlatTable::fail(Slot slot, std::string problem) const {
  throw CorruptFile(std::move(problem),
                    {.offset = buffer_->file_offset_ + std::min(position_, buffer_->bytes_.size()),
                     .field = join_path(buffer_->path_of(route_), slot.name)});
}

std::span<const std::byte> FlatTable::bytes_at(Slot slot, std::size_t position, std::size_t size) const {
  const std::span<const std::byte> all = buffer_->bytes_;
  if (position > all.size() || size > all.size() - position)
    fail(slot,
         fmt::format("an offset or a size leads outside the {} that hold it", counted(all.size(), "byte")));
  return all.subspan(position, size);
}

std::size_t FlatTable::position_of(Slot slot) const {
  if (slot.number >= slot_count_) return 0;
  const auto offset = read<SlotOffset>(slot, first_slot_ + (slot.number * sizeof(SlotOffset)));
  return offset == 0 ? 0 : position_ + offset;
}

std::size_t FlatTable::follow(Slot slot, std::size_t position) const {
  return position + read<Offset>(slot, position);
}

std::span<const std::byte> FlatTable::items_from(Slot slot, std::size_t position,
                                                 std::size_t item_bytes) const {
  const std::size_t start = follow(slot, position);
  const auto items = bytes_at(slot, start + sizeof(Offset), read<Offset>(slot, start) * item_bytes);
  if (items.size() > buffer_->allowance_) fail(slot, "too many fields share the same bytes");
  buffer_->allowance_ -= items.size();
  return items;
}

std::span<const std::byte> FlatTable::vector_bytes(Slot slot, std::size_t item_bytes) const {
  const std::size_t position = position_of(slot);
  return position == 0 ? std::span<const std::byte>() : items_from(slot, position, item_bytes);
}

std::vector<std::size_t> FlatTable::offset_positions(Slot slot) const {
  const auto offsets = vector_bytes(slot, sizeof(Offset));
  std::vector<std::size_t> positions;
  for (std::size_t at = 0; at < offsets.size(); at += sizeof(Offset))
    positions.push_back(static_cast<std::size_t>(&offsets[at] - buffer_->bytes_.data()));
  return positions;
}

std::string_view FlatTable::text(Slot slot) const { return text_of(vector_bytes(slot, 1)); }

std::vector<std::string_view> FlatTable::texts(Slot slot) const {
  std::vector<std::string_view> found;
  for (const std::size_t position : offset_positions(slot))
    found.push_back(text_of(items_from(slot, position, 1)));
  return found;
}

std::vector<FlatTable> FlatTable::tables(Slot slot) const {
  std::vector<FlatTable> found;
  for (const std::size_t position : offset_positions(slot))
    found.push_back(child(slot, position, found.size()));
  return found;
}

FlatTable FlatTable::table(Slot slot) const {
  const std::size_t position = position_of(slot);
  if (position == 0) fail(slot, "missing");
  return child(slot, position, std::nullopt);
}

}  // namespace modelkeep::catboost
