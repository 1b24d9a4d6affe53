#include "models/network/layers/setting.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/dtype.h"
#include "core/sizes.h"
#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep::network {
namespace {

bool has_type(const Value* value, ValueType type) { return value != nullptr && value->type() == type; }

bool is_number(const Value* value) {
  return has_type(value, ValueType::number) || has_type(value, ValueType::integer) ||
         has_type(value, ValueType::unsigned_integer);
}

const Field* sole_field(const Value* value) {
  return has_type(value, ValueType::record) && value->record().size() == 1 ? value->record().begin()
                                                                           : nullptr;
}

}  // namespace

Setting::Setting(const Value* value, std::string path) : value_(value), path_(std::move(path)) {}

bool Setting::is_list() const {
  if (!has_type(value_, ValueType::tensor)) return has_type(value_, ValueType::list);
  return value_->tensor().rank() == 1 && is_real(value_->tensor().dtype());
}

bool Setting::flag(bool absent) const {
  if (!given()) return absent;
  if (!has_type(value_, ValueType::boolean)) refuse("true or false");
  return value_->boolean();
}

double Setting::number(std::optional<double> absent) const {
  if (!given() && absent) return *absent;
  if (!is_number(value_) || !std::isfinite(value_->number())) refuse("a finite number");
  return value_->number();
}

std::int64_t Setting::integer(std::int64_t least, std::int64_t most) const {
  const double value = is_number(value_) ? value_->number() : std::nan("");
  if (value != std::trunc(value) || value < static_cast<double>(least) || value > static_cast<double>(most)) {
    refuse(fmt::format("a whole number from {} to {}", least, most));
  }
  return static_cast<std::int64_t>(value);
}

std::size_t Setting::size(std::size_t least) const {
  return static_cast<std::size_t>(integer(static_cast<std::int64_t>(least), max_sample_values));
}

std::size_t Setting::size_if_given() const { return given() ? size() : any_extent; }

Shape Setting::sizes() const {
  const std::vector<Setting> list = items();
  if (list.size() > max_sample_axes) refuse(fmt::format("at most {} sizes", max_sample_axes));
  Shape shape;
  for (const Setting& item : list) shape.push_back(item.size());
  return shape;
}

Shape Setting::sizes(std::size_t count) const {
  if (!is_list()) return Shape(count, size());
  Shape shape = sizes();
  if (shape.size() != count) refuse(counted(count, "size"));
  return shape;
}

Shape Setting::sample_shape() const {
  const std::vector<Setting> extents = items();
  Shape shape;
  for (std::size_t axis = 1; axis < extents.size(); ++axis) shape.push_back(extents[axis].size());
  return shape;
}

std::size_t Setting::axis(std::size_t rank) const {
  const auto last = static_cast<std::int64_t>(rank);
  const std::int64_t axis = integer(-last - 1, last);
  if (axis == 0 || axis == -last - 1)
    refuse("an axis other than the batch's, since samples are run independently");
  return static_cast<std::size_t>(axis < 0 ? axis + last : axis - 1);
}

std::vector<Setting> Setting::items() const {
  if (!is_list()) refuse("a list");
  std::shared_ptr<const List> owner = converted_;
  const bool from_tensor = has_type(value_, ValueType::tensor);
  if (from_tensor) {
    const std::vector<double> numbers = value_->tensor().to_doubles();
    owner = std::make_shared<const List>(numbers.begin(), numbers.end());
  }
  std::vector<Setting> items;
  for (const Value& item : from_tensor ? *owner : value_->list()) {
    items.emplace_back(&item, fmt::format("{}[{}]", path_, items.size())).converted_ = owner;
  }
  return items;
}

std::size_t Setting::variant(const std::vector<std::string>& names) const {
  const Field* field = sole_field(value_);
  if (field == nullptr && !has_type(value_, ValueType::text)) refuse(listing(names));
  const std::string& name = field != nullptr ? field->name : value_->text();
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw UnsupportedFormat(expected_found(listing(names), in_quotes(name)), {.field = path_});
  return static_cast<std::size_t>(found - names.begin());
}

std::size_t Setting::choice(const std::vector<std::string>& names) const {
  if (!has_type(value_, ValueType::text)) refuse(listing(names));
  return variant(names);
}

Setting Setting::data() const {
  const Field* field = sole_field(value_);
  return field == nullptr ? Setting(nullptr, path_) : Setting(&field->value, path_ + "." + field->name);
}

Setting Setting::sole_member(std::string_view name) const {
  const Field* field = sole_field(value_);
  if (given() && (field == nullptr || field->name != name)) {
    refuse(name.empty() ? "the name alone" : fmt::format("an object with only {}", name));
  }
  return {field != nullptr ? &field->value : nullptr, fmt::format("{}.{}", path_, name)};
}

void Setting::refuse(std::string_view expected) const {
  if (!given()) throw InvalidInput(fmt::format("must be given: expected {}", expected), {.field = path_});
  throw InvalidInput(expected_found(expected, value_text(*value_)), {.field = path_});
}

}  // namespace modelkeep::network
