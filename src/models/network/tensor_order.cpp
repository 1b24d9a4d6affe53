#include "models/network/tensor_order.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "core/text.h"

namespace modelkeep::network {
namespace {

/// True for a pair such as "ln.bias" and "ln.weight", which a layer holds in the other order.
bool offset_before_scale(std::string_view first, std::string_view second) {
  using Endings = std::array<std::string_view, 2>;
  constexpr std::array pairs{Endings{"bias", "weight"}, Endings{"bias", "kernel"}, Endings{"beta", "gamma"}};
  return std::ranges::any_of(pairs, [&](const Endings& pair) {
    return first.ends_with(pair[0]) && second.ends_with(pair[1]) &&
           first.substr(0, first.size() - pair[0].size()) == second.substr(0, second.size() - pair[1].size());
  });
}

/// True for a pair such as "fc10" and "fc2": where the names first differ, `first` has the longer number.
bool larger_number_first(std::string_view first, std::string_view second) {
  const auto common = static_cast<std::size_t>(std::ranges::mismatch(first, second).in1 - first.begin());
  const auto number_end = [common](std::string_view name) {
    return std::min(name.find_first_not_of("0123456789", common), name.size());
  };
  const bool inside_number = common > 0 && first[common - 1] >= '0' && first[common - 1] <= '9';
  return number_end(first) > number_end(second) && (inside_number || number_end(second) > common);
}

}  // namespace

bool has_names(const Record& tensors) {
  return std::ranges::any_of(tensors, [](const Field& tensor) {
    return tensor.name.find_first_not_of("0123456789") != std::string::npos;
  });
}

std::optional<std::string> warning_if_sorted_by_name(const Record& tensors) {
  if (!std::ranges::is_sorted(tensors, {}, &Field::name)) return std::nullopt;
  const Field* first = std::ranges::adjacent_find(
      tensors,
      [](std::string_view one, std::string_view next) {
        return offset_before_scale(one, next) || larger_number_first(one, next);
      },
      &Field::name);
  if (first == tensors.end()) return std::nullopt;
  return fmt::format(
      "{} comes before {}: the tensors are sorted by name, but are taken by position; name them 00, 01, 02 "
      "and so on in the order of the layers",
      in_quotes(first->name), in_quotes(first[1].name));
}

}  // namespace modelkeep::network
