#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/record.h"

namespace modelkeep::network {

/// The most values that one sample may have anywhere in a network, and so the largest of any size.
inline constexpr std::size_t max_sample_values = std::size_t{1} << 28U;
inline constexpr std::size_t max_sample_axes = 16;

/// One value of an architecture, perhaps absent. Reading it wrongly throws InvalidInput with its path.
class Setting {
 public:
  Setting(const Value* value, std::string path);

  [[nodiscard]] bool given() const { return value_ != nullptr; }
  [[nodiscard]] bool is_list() const;

  [[nodiscard]] bool flag(bool absent) const;
  /// A finite number.
  [[nodiscard]] double number(std::optional<double> absent = std::nullopt) const;
  [[nodiscard]] std::int64_t integer(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] std::size_t size(std::size_t least = 1) const;
  /// `any_extent` if absent.
  [[nodiscard]] std::size_t size_if_given() const;
  /// A list of any length up to `max_sample_axes`.
  [[nodiscard]] Shape sizes() const;
  /// A list of `count` sizes, or one that stands for all.
  [[nodiscard]] Shape sizes(std::size_t count) const;
  /// A shape whose first extent is the batch's, without that extent.
  [[nodiscard]] Shape sample_shape() const;
  /// An axis of a sample of `rank` axes, from a number that counts the batch as 0, or back from the end.
  [[nodiscard]] std::size_t axis(std::size_t rank) const;
  /// The items of a list, or of a rank-1 tensor as made from a vector in code.
  [[nodiscard]] std::vector<Setting> items() const;

  /// The position among `names` of an enum variant, written as its name or as {name: data}.
  [[nodiscard]] std::size_t variant(const std::vector<std::string>& names) const;
  /// The same for an enum whose variants have no data.
  [[nodiscard]] std::size_t choice(const std::vector<std::string>& names) const;
  /// The data of an enum variant.
  [[nodiscard]] Setting data() const;
  /// A member of an object, which must have no other.
  [[nodiscard]] Setting sole_member(std::string_view name) const;

  [[noreturn]] void refuse(std::string_view expected) const;

 private:
  const Value* value_;
  std::string path_;
  std::shared_ptr<const List> converted_;
};

}  // namespace modelkeep::network
