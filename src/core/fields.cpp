#include "core/fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/dtype.h"
#include "core/field_path.h"
#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

bool is_whole(const Value& value) {
  return value.type() == ValueType::integer || value.type() == ValueType::unsigned_integer;
}

}  // namespace

std::string Range::text() const {
  if (high != Range{}.high)
    return fmt::format("a number in {}{}, {}{}", open_low ? '(' : '[', low, high, open_high ? ')' : ']');
  if (low != Range{}.low) return fmt::format("a finite number {} {}", open_low ? ">" : ">=", low);
  return "a finite number";
}

bool FieldValue::is_list() const {
  if (!is(ValueType::tensor)) return is(ValueType::list);
  return value_->tensor().rank() == 1 && is_real(value_->tensor().dtype());
}

const Value& FieldValue::typed(ValueType type, std::string_view expected) const {
  if (!is(type)) refuse(expected);
  return *value_;
}

bool FieldValue::flag(std::optional<bool> otherwise) const {
  if (otherwise && !given()) return *otherwise;
  return typed(ValueType::boolean, "true or false").boolean();
}

double FieldValue::number() const {
  if (given() && is_whole(*value_)) return value_->number();
  return typed(ValueType::number, "a number").number();
}

double FieldValue::number(Range range, std::optional<double> otherwise) const {
  if (otherwise && !given()) return *otherwise;
  const double value = number();
  if (!range.contains(value)) refuse(range.text());
  return value;
}

std::size_t FieldValue::count(std::size_t low, std::size_t high) const {
  if (given() && is_whole(*value_) && value_->number() >= 0) {
    const std::size_t found = value_->unsigned_integer();
    if (found >= low && found <= high) return found;
  }
  if (low == high) refuse(std::to_string(low));
  refuse(high == any_extent ? fmt::format("a whole number >= {}", low)
                            : fmt::format("a whole number from {} to {}", low, high));
}

std::int64_t FieldValue::whole_number(std::int64_t low, std::int64_t high) const {
  if (is(ValueType::number) || (given() && is_whole(*value_))) {
    const double value = value_->number();
    if (value == std::trunc(value) && value >= static_cast<double>(low) && value <= static_cast<double>(high))
      return static_cast<std::int64_t>(value);
  }
  refuse(fmt::format("a whole number from {} to {}", low, high));
}

std::size_t FieldValue::choice(std::span<const std::string_view> options) const {
  const auto match = is(ValueType::text) ? std::ranges::find(options, value_->text()) : options.end();
  if (match != options.end()) return static_cast<std::size_t>(match - options.begin());
  const std::string expected = listing(std::vector<std::string>(options.begin(), options.end()));
  if (!is(ValueType::text)) refuse(expected);
  throw UnsupportedFormat(expected_found(expected, value_text(*value_)), {.field = path_});
}

std::vector<FieldValue> FieldValue::items() const {
  if (!is_list()) refuse("a list");
  std::shared_ptr<const List> elements;
  if (is(ValueType::tensor)) {
    const std::vector<double> numbers = value_->tensor().to_doubles();
    elements = std::make_shared<const List>(numbers.begin(), numbers.end());
  }
  std::vector<FieldValue> items;
  for (const Value& item : elements ? *elements : value_->list())
    items.emplace_back(&item, fmt::format("{}[{}]", path_, items.size())).elements_ = elements;
  return items;
}

FieldValue FieldValue::operator[](std::string_view name) const {
  return {is(ValueType::record) ? value_->record().find(name) : nullptr, join_path(path_, name)};
}

void FieldValue::fail(std::string problem) const { throw InvalidInput(std::move(problem), {.field = path_}); }

void FieldValue::refuse(std::string_view expected) const {
  fail(expected_found(expected, given() ? value_text(*value_) : "no such field"));
}

Fields::Fields(const Record& record, std::string path)
    : record_(&record), path_(std::move(path)), known_(record.size()) {}

std::string Fields::path_of(std::string_view name) const { return join_path(path_, name); }

const Value* Fields::find(std::string_view name) {
  const bool is_next = likely_next_ < record_->size() && record_->begin()[likely_next_].name == name;
  const Value* value = is_next ? &record_->begin()[likely_next_].value : record_->find(name);
  if (value == nullptr) return nullptr;
  // Each value lies as far from the first field's as its own field does from that field.
  const auto distance =
      reinterpret_cast<std::uintptr_t>(value) - reinterpret_cast<std::uintptr_t>(&record_->begin()->value);
  const std::size_t position = distance / sizeof(Field);
  known_[position] = true;
  likely_next_ = position + 1;
  return value->is_null() ? nullptr : value;
}

const Value& Fields::at(std::string_view name) {
  const Value* value = find(name);
  if (value == nullptr) refuse(name, "a value");
  return *value;
}

FieldValue Fields::operator[](std::string_view name) {
  const Value* value = find(name);
  return {value != nullptr ? value : record_->find(name), path_of(name)};
}

const Value& Fields::typed(std::string_view name, ValueType type, std::string_view expected) {
  const Value* value = find(name);
  if (value == nullptr || value->type() != type) refuse(name, expected);
  return *value;
}

bool Fields::flag(std::string_view name, std::optional<bool> otherwise) {
  if (otherwise && !has(name)) return *otherwise;
  return (*this)[name].flag();
}

double Fields::number(std::string_view name, std::optional<double> otherwise) {
  if (otherwise && !has(name)) return *otherwise;
  return (*this)[name].number();
}

double Fields::number(std::string_view name, Range range, std::optional<double> otherwise) {
  if (otherwise && !has(name)) return *otherwise;
  return (*this)[name].number(range);
}

std::int64_t Fields::integer(std::string_view name, std::optional<std::int64_t> otherwise) {
  const Value* value = find(name);
  if (value == nullptr && otherwise) return *otherwise;
  if (value != nullptr && value->type() == ValueType::unsigned_integer) {
    return static_cast<std::int64_t>(count(name, 0, std::numeric_limits<std::int64_t>::max()));
  }
  return typed(name, ValueType::integer, "a whole number").integer();
}

std::size_t Fields::count(std::string_view name, std::size_t low, std::size_t high,
                          std::optional<std::size_t> otherwise) {
  if (otherwise && !has(name)) return *otherwise;
  return (*this)[name].count(low, high);
}

std::string_view Fields::text(std::string_view name, std::optional<std::string_view> otherwise) {
  if (otherwise && !has(name)) return *otherwise;
  return typed(name, ValueType::text, "text").text();
}

std::size_t Fields::choice(std::string_view name, std::span<const std::string_view> options,
                           std::optional<std::size_t> otherwise) {
  if (otherwise && !has(name)) return *otherwise;
  return (*this)[name].choice(options);
}

const Tensor& Fields::tensor(std::string_view name, DType dtype, const Shape& shape) {
  const Value* value = find(name);
  if (value == nullptr || value->type() != ValueType::tensor || value->tensor().dtype() != dtype ||
      !shape_matches(value->tensor().shape(), shape)) {
    refuse(name, fmt::format("{} {}", dtype_name(dtype), shape_text(shape)));
  }
  return value->tensor();
}

const Tensor& Fields::tensor(std::string_view name) {
  return typed(name, ValueType::tensor, "a tensor").tensor();
}

const Tensor* Fields::optional_tensor(std::string_view name, DType dtype, const Shape& shape) {
  return has(name) ? &tensor(name, dtype, shape) : nullptr;
}

const List& Fields::list(std::string_view name) { return typed(name, ValueType::list, "a list").list(); }

Fields& Fields::child(const Value& value, std::string_view name) {
  if (value.type() != ValueType::record) fail(name, expected_found("a record", value_text(value)));
  return *children_.emplace_back(std::make_unique<Fields>(value.record(), path_of(name)));
}

Fields& Fields::record(std::string_view name) {
  const Value& value = typed(name, ValueType::record, "a record");
  for (const auto& existing : children_) {
    if (existing->record_ == &value.record()) return *existing;
  }
  return child(value, name);
}

Fields Fields::detached_record(std::string_view name) {
  return Fields(typed(name, ValueType::record, "a record").record(), path_of(name));
}

std::vector<Fields*> Fields::records(std::string_view name) {
  std::vector<Fields*> items;
  for (const Value& value : list(name))
    items.push_back(&child(value, fmt::format("{}[{}]", name, items.size())));
  return items;
}

void Fields::fail(std::string_view name, std::string problem) const {
  throw InvalidInput(std::move(problem), {.field = path_of(name)});
}

void Fields::refuse(std::string_view name, std::string_view expected) const {
  FieldValue(record_->find(name), path_of(name)).refuse(expected);
}

void Fields::allow_all() { known_.assign(known_.size(), true); }

void Fields::finish() const {
  if (const auto unknown = std::find(known_.begin(), known_.end(), false); unknown != known_.end()) {
    throw UnsupportedFormat("not a field that this release of modelkeep knows here",
                            {.field = path_of(record_->begin()[unknown - known_.begin()].name)});
  }
  for (const auto& nested : children_) nested->finish();
}

}  // namespace modelkeep
