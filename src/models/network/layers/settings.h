#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "core/fields.h"

// The forms that settings of layers take, on top of FieldValue. Each reader throws as its getters do.
namespace modelkeep::network {

/// The most values that one sample may have anywhere in a network, and so the largest of any size.
inline constexpr std::size_t max_sample_values = std::size_t{1} << 28U;
inline constexpr std::size_t max_sample_axes = 16;

[[nodiscard]] std::size_t read_size(const FieldValue& setting, std::size_t least = 1);
/// `any_extent` if the setting is absent.
[[nodiscard]] std::size_t size_if_given(const FieldValue& setting);
/// A list of up to `max_sample_axes` sizes.
[[nodiscard]] Shape read_sizes(const FieldValue& setting);
/// A list of `count` sizes, or one size that stands for them all.
[[nodiscard]] Shape read_sizes(const FieldValue& setting, std::size_t count);
/// The reverse of `read_sizes`.
[[nodiscard]] List size_list(const Shape& shape);
/// An axis of a sample that has `rank` axes. The setting counts the batch as axis 0, or if it is negative
/// counts back from the end; the result counts the sample's first axis as 0.
[[nodiscard]] std::size_t read_axis(const FieldValue& setting, std::size_t rank);

/// The position among `names` of an enum variant, which is written as "Name" or as {"Name": data}.
[[nodiscard]] std::size_t read_variant(const FieldValue& setting, const std::vector<std::string_view>& names);
/// The data of an enum variant; absent if it is written as a name alone.
[[nodiscard]] FieldValue variant_data(const FieldValue& setting);
/// The member `name` of an object that may have no other. It is absent if the object is.
[[nodiscard]] FieldValue sole_member(const FieldValue& object, std::string_view name);

}  // namespace modelkeep::network
