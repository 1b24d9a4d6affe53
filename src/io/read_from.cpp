#include "io/read_from.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "core/text.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

/// One of the model's own names that stands in for another of its inputs is most likely a mistake of order.
void warn_of_swaps(const std::vector<ColumnSpec>& inputs, const std::vector<std::string>& read_from) {
  std::unordered_set<std::string> own;
  for (const ColumnSpec& input : inputs) own.insert(ascii_lower(input.name));
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::string name = ascii_lower(read_from[i]);
    if (!own.contains(name) || name == ascii_lower(inputs[i].name)) continue;
    warn(fmt::format(R"(--columns goes by the model's order, so "{}" stands in for "{}"{})", read_from[i],
                     inputs[i].name, read_from_option));
    return;
  }
}

}  // namespace

std::optional<std::vector<ColumnSpec>> columns_read_from(const std::vector<std::string>& names,
                                                         const std::vector<ColumnSpec>& inputs,
                                                         std::optional<std::size_t> width) {
  const std::unordered_set<std::string_view> listed(names.begin(), names.end());
  const auto is_listed = [&](const ColumnSpec& input) {
    return input.type == ColumnType::unused || listed.contains(input.name);
  };
  // A list of the model's own names, in any order, asks for nothing new.
  if (names.empty() || (!inputs.empty() && std::ranges::all_of(inputs, is_listed))) return std::nullopt;
  const std::size_t count = inputs.empty() ? width.value_or(0) : inputs.size();
  if (count != 0 && count != names.size()) {
    throw InvalidInput(fmt::format("the model takes {}, but --columns names {}{}", counted(count, "column"),
                                   names.size(), read_from_option));
  }
  warn_of_swaps(inputs, names);
  std::vector<ColumnSpec> columns = inputs;
  columns.resize(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) columns[i] = {names[i], columns[i].type};
  return columns;
}

}  // namespace modelkeep
