#include "modelkeep/record.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "core/dtype.h"
#include "core/record_access.h"
#include "core/sizes.h"
#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

// A record with at most this many fields is searched one field at a time, which is faster than hashing.
constexpr std::size_t scanned_fields = 16;

// A larger record has a hash table, `slots_`, with linear probing. Its size is a power of two, and it is at
// most half full. A slot holds a field's position, and above that the hash of its name. So a search seldom
// has to look at another field's name, and the table grows without hashing any again.
static_assert(sizeof(std::size_t) == 8);
constexpr std::size_t vacant = any_extent;
constexpr unsigned position_bits = 32;
constexpr std::size_t position_mask = (std::size_t{1} << position_bits) - 1;

std::size_t name_hash(std::string_view name) { return std::hash<std::string_view>{}(name) >> position_bits; }

/// The index of the slot for `name`, or else of the vacant one where it belongs.
std::size_t find_slot(const std::vector<std::size_t>& slots, const std::vector<Field>& fields,
                      std::string_view name, std::size_t hash) {
  const std::size_t mask = slots.size() - 1;
  for (std::size_t index = hash & mask;; index = (index + 1) & mask) {
    const std::size_t slot = slots[index];
    if (slot == vacant || (slot >> position_bits == hash && fields[slot & position_mask].name == name))
      return index;
  }
}

void enter_slot(std::vector<std::size_t>& slots, std::size_t slot) {
  const std::size_t mask = slots.size() - 1;
  std::size_t index = (slot >> position_bits) & mask;
  while (slots[index] != vacant) index = (index + 1) & mask;
  slots[index] = slot;
}

void make_slots_for(std::size_t fields, std::vector<std::size_t>& slots) {
  if (slots.size() >= 2 * fields) return;
  for (const std::size_t slot :
       std::exchange(slots, std::vector<std::size_t>(std::bit_ceil(3 * fields), vacant))) {
    if (slot != vacant) enter_slot(slots, slot);
  }
}

/// Whether a variable of the C++ type that `dtype` stands for can hold `value`.
bool fits(const Value& value, DType dtype) {
  if (dtype == DType::text) return value.type() == ValueType::text;
  if (dtype == DType::boolean) return value.type() == ValueType::boolean;
  const bool whole = value.type() == ValueType::integer || value.type() == ValueType::unsigned_integer;
  if (!is_integer(dtype)) return whole || value.type() == ValueType::number;
  if (!whole) return false;
  const bool is_signed = dtype >= DType::i8;
  const std::uint64_t highest = ~std::uint64_t{0} >> (64 - dtype_bits(dtype) + (is_signed ? 1 : 0));
  if (value.number() >= 0) return value.unsigned_integer() <= highest;
  // For a negative n, ~n is -n - 1, so this tests n >= -highest - 1 without overflow.
  return is_signed && ~static_cast<std::uint64_t>(value.integer()) <= highest;
}

}  // namespace

Record RecordAccess::with_room(std::size_t fields) {
  Record record;
  record.fields_.reserve(fields);
  if (fields > scanned_fields) make_slots_for(fields, record.slots_);
  return record;
}

Record::Record() = default;
Record::Record(const Record& other) = default;
Record::Record(Record&& other) noexcept = default;
Record& Record::operator=(Record&& other) noexcept = default;
Record::~Record() = default;

// Copies first, since `other` may be a part of this record.
Record& Record::operator=(const Record& other) {
  *this = Record(other);
  return *this;
}

Record::Record(std::initializer_list<Field> fields) {
  for (const Field& field : fields) set(field.name, field.value);
}

std::size_t Record::size() const noexcept { return fields_.size(); }
const Field* Record::begin() const noexcept { return fields_.data(); }
const Field* Record::end() const noexcept { return fields_.data() + fields_.size(); }

// Returns size() if there is no such field.
std::size_t Record::position_of(std::string_view name) const {
  if (slots_.empty())
    return static_cast<std::size_t>(std::ranges::find(fields_, name, &Field::name) - fields_.begin());
  const std::size_t slot = slots_[find_slot(slots_, fields_, name, name_hash(name))];
  return slot == vacant ? size() : slot & position_mask;
}

// Enters the fields from position `first` on into the hash table, if the record is large enough for one.
void Record::index_from(std::size_t first) {
  if (size() <= scanned_fields) return;
  make_slots_for(size(), slots_);
  for (std::size_t position = first; position < size(); ++position)
    enter_slot(slots_, (name_hash(fields_[position].name) << position_bits) | position);
}

Record& Record::set(std::string name, Value value) {
  const bool is_hashed = !slots_.empty();
  const std::size_t hash = is_hashed ? name_hash(name) : 0;
  if (is_hashed) make_slots_for(size() + 1, slots_);
  std::size_t* const slot = is_hashed ? &slots_[find_slot(slots_, fields_, name, hash)] : nullptr;
  const std::size_t position = is_hashed ? std::min(*slot & position_mask, size()) : position_of(name);
  if (position < size()) {
    fields_[position].value = std::move(value);
    return *this;
  }
  fields_.push_back({std::move(name), std::move(value)});
  if (is_hashed) {
    *slot = (hash << position_bits) | position;
  } else {
    index_from(0);
  }
  return *this;
}

bool Record::erase(std::string_view name) {
  const std::size_t position = position_of(name);
  if (position == size()) return false;
  fields_.erase(fields_.begin() + static_cast<std::ptrdiff_t>(position));
  slots_.clear();
  index_from(0);
  return true;
}

const Value* Record::find(std::string_view name) const {
  const std::size_t position = position_of(name);
  return position < size() ? &fields_[position].value : nullptr;
}

const Value& Record::at(std::string_view name) const {
  if (const Value* value = find(name)) return *value;
  std::vector<std::string> names;
  for (const Field& field : fields_) names.push_back(field.name);
  throw StructureMismatch(
      empty() ? "no such field in an empty record" : "no such field; the record has " + listing(names, "and"),
      {.field = std::string(name)});
}

bool Record::operator==(const Record& other) const {
  return std::ranges::equal(fields_, other.fields_, [](const Field& left, const Field& right) {
    return left.name == right.name && left.value == right.value;
  });
}

const Tensor& Record::tensor_at(std::string_view name, DType dtype, const Shape& shape) const {
  const Value& value = at(name);
  const bool right_type = value.type() == ValueType::tensor && value.tensor().dtype() == dtype;
  if (right_type && shape_matches(value.tensor().shape(), shape)) return value.tensor();
  const std::string problem =
      fmt::format("expected {} {}, found {}", dtype_name(dtype), shape_text(shape), value_text(value));
  if (right_type) throw ShapeMismatch(problem, {.field = std::string(name)});
  throw StructureMismatch(problem, {.field = std::string(name)});
}

Value Record::scalar_at(std::string_view name, DType dtype) const {
  const Value& value = at(name);
  if (!fits(value, dtype)) {
    throw StructureMismatch(expected_found(dtype_name(dtype), value_text(value)),
                            {.field = std::string(name)});
  }
  return value;
}

}  // namespace modelkeep
