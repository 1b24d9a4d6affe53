#include "modelkeep/record.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <functional>

#include "core/dtype.h"
#include "core/sizes.h"
#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

// A record with at most this many fields is searched one field at a time, which is faster than hashing.
constexpr std::size_t scanned_fields = 16;
constexpr std::size_t vacant = any_extent;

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

// Returns size() if there is no such field. A large record has a hash table, `slots_`, which holds positions
// in `fields_`. It uses linear probing, its size is a power of two, and it is at most half full.
std::size_t Record::position_of(std::string_view name) const {
  if (slots_.empty())
    return static_cast<std::size_t>(std::ranges::find(fields_, name, &Field::name) - fields_.begin());
  for (std::size_t slot = std::hash<std::string_view>{}(name);; ++slot) {
    const std::size_t position = slots_[slot & (slots_.size() - 1)];
    if (position == vacant) return size();
    if (fields_[position].name == name) return position;
  }
}

// Enters the fields from position `first` on into the hash table, which is rebuilt if it has to grow.
void Record::index_from(std::size_t first) {
  if (slots_.empty() && size() <= scanned_fields) return;
  if (slots_.size() < 2 * size()) {
    slots_.assign(std::bit_ceil(4 * size()), vacant);
    first = 0;
  }
  const std::size_t mask = slots_.size() - 1;
  for (std::size_t position = first; position < size(); ++position) {
    std::size_t slot = std::hash<std::string_view>{}(fields_[position].name);
    while (slots_[slot & mask] != vacant) ++slot;
    slots_[slot & mask] = position;
  }
}

Record& Record::set(std::string name, Value value) {
  const std::size_t position = position_of(name);
  if (position < size()) {
    fields_[position].value = std::move(value);
  } else {
    fields_.push_back({std::move(name), std::move(value)});
    index_from(position);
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
