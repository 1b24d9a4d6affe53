#include "models/input_fields.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "core/column_match.h"
#include "core/text.h"
#include "core/times.h"

namespace modelkeep {
namespace {

/// The most inputs of a model with the field `times`, for which each input is described.
constexpr std::size_t max_timed_width = std::size_t{1} << 20U;

}  // namespace

void refuse_repeated_inputs(const Fields& fields, std::vector<std::string> names) {
  std::ranges::sort(names);
  const auto repeat = std::ranges::adjacent_find(names);
  if (repeat != names.end()) fields.fail("inputs", "two columns are named " + in_quotes(*repeat));
}

void read_times(Fields& fields, Signature& signature) {
  const std::size_t width = signature.input_width.value_or(0);
  if (width == 0 || width > max_timed_width)
    fields.fail("times", "this model cannot take dates or durations");
  signature.column_types.resize(width, ColumnType::number);
  for (Fields* entry : fields.records("times")) {
    const std::size_t column = entry->count("column", 0, width - 1);
    const std::optional<TimeUnit> unit = time_unit_named(entry->text("unit"));
    if (!unit)
      entry->refuse("unit", "a unit from datetime64[D] to datetime64[ns], or the same of timedelta64");
    TimeInput time{*unit};
    if (entry->has("missing")) time.missing = entry->number("missing");
    const bool is_new =
        signature.known_texts.emplace(column, std::make_shared<const KnownText>(KnownText{.time = time}))
            .second;
    if (!is_new || signature.column_types[column] != ColumnType::number)
      entry->refuse("column", "a column of numbers that no other entry has");
  }
}

Inputs describe_inputs(const Signature& signature, const std::vector<std::string>& names) {
  static const auto no_text = std::make_shared<const KnownText>();
  Inputs inputs{.width = names.empty() ? signature.input_width : names.size()};
  inputs.columns.resize(std::max(names.size(), signature.column_types.size()),
                        {.name = {}, .known = no_text});
  for (std::size_t i = 0; i < names.size(); ++i) inputs.columns[i].name = names[i];
  for (std::size_t i = 0; i < signature.column_types.size(); ++i)
    inputs.columns[i].type = signature.column_types[i];
  for (const auto& [input, known] : signature.known_texts) inputs.columns[input].known = known;
  for (ColumnSpec& column : inputs.columns) {
    if (column.name.empty() || column.name.find_first_not_of("0123456789") != std::string::npos) continue;
    KnownText known = *column.known;
    known.numeric_name = column.name;
    column.known = std::make_shared<const KnownText>(std::move(known));
  }
  return inputs;
}

}  // namespace modelkeep
