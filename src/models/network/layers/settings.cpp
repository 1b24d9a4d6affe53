#include "models/network/layers/settings.h"

#include <fmt/format.h>

#include "core/text.h"

namespace modelkeep::network {
namespace {

const Field* sole_field(const FieldValue& value) {
  return value.is(ValueType::record) && value.get()->record().size() == 1 ? value.get()->record().begin()
                                                                          : nullptr;
}

}  // namespace

std::size_t read_size(const FieldValue& setting, std::size_t least) {
  return static_cast<std::size_t>(setting.whole_number(static_cast<std::int64_t>(least), max_sample_values));
}

std::size_t size_if_given(const FieldValue& setting) {
  return setting.given() ? read_size(setting) : any_extent;
}

Shape read_sizes(const FieldValue& setting) {
  const std::vector<FieldValue> items = setting.items();
  if (items.size() > max_sample_axes) setting.refuse(fmt::format("at most {} sizes", max_sample_axes));
  Shape shape;
  for (const FieldValue& item : items) shape.push_back(read_size(item));
  return shape;
}

Shape read_sizes(const FieldValue& setting, std::size_t count) {
  if (!setting.is_list()) return Shape(count, read_size(setting));
  Shape shape = read_sizes(setting);
  if (shape.size() != count) setting.refuse(counted(count, "size"));
  return shape;
}

List size_list(const Shape& shape) {
  List sizes;
  for (const std::size_t extent : shape) sizes.emplace_back(static_cast<std::int64_t>(extent));
  return sizes;
}

std::size_t read_axis(const FieldValue& setting, std::size_t rank) {
  const auto last = static_cast<std::int64_t>(rank);
  const std::int64_t axis = setting.whole_number(-last - 1, last);
  if (axis == 0 || axis == -last - 1)
    setting.refuse("an axis other than the batch's, since samples are run independently");
  return static_cast<std::size_t>(axis < 0 ? axis + last : axis - 1);
}

std::size_t read_variant(const FieldValue& setting, const std::vector<std::string_view>& names) {
  const Field* field = sole_field(setting);
  if (field == nullptr) return setting.choice(names);
  const Value name = field->name;
  return FieldValue(&name, setting.path()).choice(names);
}

FieldValue variant_data(const FieldValue& setting) {
  const Field* field = sole_field(setting);
  return field != nullptr ? setting[field->name] : FieldValue(nullptr, setting.path());
}

FieldValue sole_member(const FieldValue& object, std::string_view name) {
  const Field* field = sole_field(object);
  if (object.given() && (field == nullptr || field->name != name))
    object.refuse(name.empty() ? "the name alone" : fmt::format("an object with only {}", name));
  return object[name];
}

}  // namespace modelkeep::network
