#include "fuzz/forge.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "core/numbers.h"

namespace modelkeep::fuzz {
namespace {

constexpr std::size_t max_edits = 4;

/// Gives zeros once its bytes are used up.
class Script {
 public:
  Script(std::span<const std::byte> bytes, const SpareFields& spares, std::string_view word)
      : bytes_(bytes), spares_(&spares), word_(word) {}

  [[nodiscard]] bool empty() const { return bytes_.empty(); }

  template <class T>
  T next() {
    T value{};
    const std::size_t size = std::min(sizeof value, bytes_.size());
    if (size > 0) std::memcpy(&value, bytes_.data(), size);
    bytes_ = bytes_.subspan(size);
    return value;
  }
  std::size_t below(std::size_t count) { return next<std::uint8_t>() % count; }

  std::int64_t integer() {
    constexpr std::array<std::int64_t, 8> edges{-1,        1000,      70'000,    1 << 20,
                                                INT32_MAX, 1LL << 32, INT64_MAX, INT64_MIN};
    return below(2) == 0 ? static_cast<std::int64_t>(below(20)) : edges.at(below(edges.size()));
  }
  double number() {
    constexpr std::array edges{0.0,   -1.0,     0.5,       1e-320,
                               1e308, infinity, -infinity, std::numeric_limits<double>::quiet_NaN()};
    return below(2) == 0 ? edges.at(below(edges.size())) : next<double>();
  }
  std::string text() {
    if (below(4) > 0) return std::string(word_);
    std::string letters(below(24), ' ');
    for (char& letter : letters) letter = next<char>();
    return letters;
  }
  /// Null if no other model has a field of this name.
  const Field* spare_beside(const std::string& name) {
    const std::span<const Field* const> spares = spares_->beside(name);
    return spares.empty() ? nullptr : spares[next<std::uint16_t>() % spares.size()];
  }

 private:
  std::span<const std::byte> bytes_;
  const SpareFields* spares_;
  std::string_view word_;
};

/// Whether the field changes no answer.
bool is_bookkeeping(const Field& field) {
  return field.name == "training" || field.name == "probes" || field.name == "origin";
}

/// Another shape or dtype, over as many of the old values as fit.
Tensor recast(const Tensor& tensor, Script& script) {
  Shape shape = tensor.shape();
  if (script.below(4) == 0) shape.resize(script.below(4), 1);
  if (!shape.empty()) shape[script.below(shape.size())] = script.below(12);
  std::size_t size = 1;
  for (const std::size_t extent : shape) size *= extent;
  if (size > 100'000) return tensor;

  const DType dtype = script.below(4) == 0 ? static_cast<DType>(script.below(13)) : tensor.dtype();
  if (dtype == DType::text) return {std::vector<std::string>(size, script.text()), shape};
  const auto data = std::make_shared<std::vector<std::uint64_t>>(size + 1);
  if (dtype == tensor.dtype() && tensor.size() > 0) {
    std::memcpy(data->data(), tensor.data(), std::min(tensor.bytes().size(), size * sizeof(std::uint64_t)));
  }
  return {dtype, shape, data->data(), data};
}

template <class T>
Tensor with_element(const Tensor& tensor, std::size_t index, T element) {
  std::vector<T> values(tensor.values<T>().begin(), tensor.values<T>().end());
  values[index] = std::move(element);
  return {std::move(values), tensor.shape()};
}

Tensor edit_tensor(const Tensor& tensor, Script& script) {
  if (tensor.size() == 0 || script.below(3) == 0) return recast(tensor, script);
  const std::size_t index = script.below(tensor.size());
  const auto as = [&]<class T>(T) { return with_element(tensor, index, static_cast<T>(script.integer())); };
  switch (tensor.dtype()) {
    case DType::f64: return with_element(tensor, index, script.number());
    case DType::f32: return with_element(tensor, index, script.next<float>());
    case DType::text: return with_element(tensor, index, script.text());
    case DType::boolean: return as(bool{});
    case DType::u8: return as(std::uint8_t{});
    case DType::i32: return as(std::int32_t{});
    case DType::u32: return as(std::uint32_t{});
    case DType::i64: return as(std::int64_t{});
    case DType::u64: return as(std::uint64_t{});
    default: return recast(tensor, script);
  }
}

Value any_value(Script& script) {
  switch (script.below(8)) {
    case 0: return {};
    case 1: return script.below(2) == 0;
    case 2: return script.integer();
    case 3: return script.number();
    case 4: return script.text();
    case 5: return List(script.below(4), script.integer());
    case 6: return Record();
    default: return recast(Tensor(), script);
  }
}

Value edit(const Value& value, Script& script);

Record edit_record(Record record, Script& script) {
  if (record.empty() || script.below(32) == 31) {
    std::string name = script.text();
    return record.set(std::move(name), any_value(script));
  }
  const Field field = record.begin()[script.below(record.size())];
  if (script.below(8) == 7) {
    record.erase(field.name);
    return record;
  }
  if (const Field* spare = script.below(5) == 4 ? script.spare_beside(field.name) : nullptr)
    return record.set(spare->name, spare->value);
  return record.set(field.name, edit(field.value, script));
}

List edit_list(List items, Script& script) {
  if (items.empty()) return {any_value(script)};
  const std::size_t index = script.below(items.size());
  const Value item = items[index];
  switch (script.below(8)) {
    case 0: items.erase(items.begin() + static_cast<std::ptrdiff_t>(index)); break;
    case 1: items.push_back(item); break;
    case 2: std::swap(items[index], items.back()); break;
    default: items[index] = edit(item, script);
  }
  return items;
}

Value edit(const Value& value, Script& script) {
  if (script.below(32) == 31) return any_value(script);
  switch (value.type()) {
    case ValueType::record: return edit_record(value.record(), script);
    case ValueType::list: return edit_list(value.list(), script);
    case ValueType::tensor: return edit_tensor(value.tensor(), script);
    case ValueType::boolean: return !value.boolean();
    case ValueType::integer: return script.integer();
    case ValueType::unsigned_integer: return static_cast<std::uint64_t>(script.integer());
    case ValueType::number: return script.number();
    case ValueType::text: return script.text();
    default: return any_value(script);
  }
}

}  // namespace

SpareFields::SpareFields(const std::map<std::string, Model>& models) {
  for (const auto& [name, model] : models) gather(model.fields());
}

void SpareFields::gather(const Record& record) {
  for (const Field& field : record) {
    if (is_bookkeeping(field)) continue;
    for (const Field& other : record) neighbours_[other.name].push_back(&field);
    if (field.value.type() == ValueType::record) gather(field.value.record());
    if (field.value.type() != ValueType::list) continue;
    for (const Value& item : field.value.list()) {
      if (item.type() == ValueType::record) gather(item.record());
    }
  }
}

std::span<const Field* const> SpareFields::beside(const std::string& name) const {
  const auto found = neighbours_.find(name);
  return found == neighbours_.end() ? std::span<const Field* const>() : found->second;
}

Record forge(const Record& fields, std::span<const std::byte> script, const SpareFields& spares,
             std::string_view word) {
  Script edits(script, spares, word);
  Record forged = fields;
  for (std::size_t count = 0; count < max_edits && !edits.empty(); ++count) {
    forged = edit_record(std::move(forged), edits);
  }
  return forged;
}

}  // namespace modelkeep::fuzz
