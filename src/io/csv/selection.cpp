// Chooses which columns of a file are read: those that the caller names, the columns of numbers, or all of
// them.

#include "io/csv/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

#include "core/column_match.h"
#include "core/text.h"
#include "io/read_from.h"

namespace modelkeep::csv {
namespace {

using Positions = std::vector<std::size_t>;

/// A table that reads as a single column of text most likely has a separator that was not found.
std::string_view separator_advice(const TableLayout& layout) {
  if (layout.columns.size() != 1 || layout.columns[0].texts == 0) return {};
  return "; if it has more columns, give their separator with --separator (in C++, the option `separator`)";
}

std::string labels(const TableLayout& layout, const Positions& positions) {
  std::vector<std::string> names;
  for (const std::size_t position : positions) names.push_back(column_label(layout, position));
  return listing(names, "and");
}

Selected select(const TableLayout& layout, std::size_t position, ColumnType type) {
  const std::string& heading = layout.headings[position];
  return {position, {heading.empty() ? std::to_string(position + 1) : heading, type}};
}

/// Every column but a spreadsheet's empty margins and the unheaded row index that pandas and R write.
Positions content_columns(const TableLayout& layout) {
  Positions positions;
  for (std::size_t position = 0; position < layout.columns.size(); ++position) {
    const Tally& cells = layout.columns[position];
    const bool empty = cells.numbers + cells.texts + cells.missing == 0;
    const bool index = layout.header && position == 0 && layout.columns.size() > 1;
    const bool margin = empty && (layout.header || positions.empty());
    if (!layout.headings[position].empty() || !(margin || index)) positions.push_back(position);
  }
  return positions;
}

/// Finds wanted columns by heading, or else by position.
class ColumnLookup {
 public:
  /// `wanted` is everything that the caller lists, and must outlive this.
  ColumnLookup(const TableLayout& layout, std::span<const ColumnSpec> wanted)
      : layout_(&layout),
        finder_(layout.header ? layout.headings : std::span<const std::string>(),
                !wanted.empty() && wanted.front().known ? wanted : std::span<const ColumnSpec>()) {}

  [[nodiscard]] Selected find(const ColumnSpec& wanted) {
    if (wanted.type == ColumnType::unused) return {0, wanted};
    const Positions matches = finder_.find(wanted.name);
    if (matches.size() == 1) return {matches.front(), wanted};
    if (!matches.empty()) {
      throw InvalidInput(fmt::format("columns {} and {} are both headed {}; choose by position",
                                     matches[0] + 1, matches[1] + 1, in_quotes(wanted.name)));
    }
    const std::size_t width = layout_->columns.size();
    if (const auto position = as_position(wanted, width)) return select(*layout_, *position, wanted.type);
    throw InvalidInput(fmt::format("no column {}; the table has {}{}", in_quotes(wanted.name),
                                   layout_->header
                                       ? labels(*layout_, content_columns(*layout_))
                                       : fmt::format("no header, so choose by position, from 1 to {}", width),
                                   separator_advice(*layout_)));
  }

 private:
  const TableLayout* layout_;
  ColumnFinder finder_;
};

/// Whether the caller chose columns by position. A list with "0" in it has pandas' default names instead.
bool lists_positions(const std::vector<ColumnSpec>& wanted, std::size_t width) {
  return std::ranges::count(wanted, "0", &ColumnSpec::name) == 0 &&
         std::ranges::any_of(wanted,
                             [&](const ColumnSpec& spec) { return as_position(spec, width).has_value(); });
}

std::vector<Selected> select_listed(TableLayout& layout, ColumnLookup& lookup,
                                    const std::vector<ColumnSpec>& wanted) {
  const Positions content = content_columns(layout);
  const bool unnamed = !has_names(wanted);
  if (unnamed && content.size() != wanted.size()) {
    throw InvalidInput(fmt::format("expected {}, found {}; choose them with --columns{}{}",
                                   counted(wanted.size(), "column"), content.size(), read_from_option,
                                   separator_advice(layout)));
  }
  // Empty cells at the end of every row are not counted as columns, but the caller may have counted them.
  std::size_t cells = layout.columns.size();
  for (const Row& row : layout.sample) cells = std::max(cells, row.size());
  const bool in_order =
      unnamed || (!layout.header && content.size() == wanted.size() && !lists_positions(wanted, cells));
  const bool may_be_position = lists_positions(wanted, std::numeric_limits<std::size_t>::max());
  if (in_order && !unnamed && (wanted.size() > 1 || may_be_position)) {
    std::vector<std::string> names;
    for (const ColumnSpec& spec : wanted) names.push_back(in_quotes(spec.name));
    layout.warnings.push_back("there is no header, so took the columns in order as " + listing(names, "and"));
  }
  std::vector<Selected> selected;
  for (const ColumnSpec& spec : wanted)
    selected.push_back(in_order ? Selected{content[selected.size()], spec} : lookup.find(spec));
  return selected;
}

/// The columns of numbers. If there are not as many as `wanted`, it tries counting in the columns that could
/// be numbers (those that are empty, or all t and f), and then also those that are copied as ids.
Positions choose_numbers(const TableLayout& layout, std::size_t wanted, const std::vector<Selected>& copied) {
  Positions content = content_columns(layout);
  Positions first_choice;
  for (const bool with_copied : {false, true}) {
    for (const bool with_doubtful : {false, true}) {
      Positions chosen = content;
      std::erase_if(chosen, [&](std::size_t position) {
        const Tally& cells = layout.columns[position];
        if (!with_copied && std::ranges::count(copied, position, &Selected::position) > 0) return true;
        return !cells.mostly_numbers() && !(with_doubtful && cells.texts == cells.truth_letters);
      });
      if (wanted == 0 ? !chosen.empty() : chosen.size() == wanted) return chosen;
      if (first_choice.empty()) first_choice = chosen;
    }
  }
  // The width is right, so go on: reading will then name the first cell that is not a number.
  if (content.size() == wanted) return content;
  if (first_choice.empty())
    throw InvalidInput("no column holds numbers; the table has " + labels(layout, content) +
                       std::string(separator_advice(layout)));
  throw InvalidInput(fmt::format(
      "expected {} of numbers, found {} ({}){}", counted(wanted, "column"), first_choice.size(),
      labels(layout, first_choice),
      first_choice.size() > wanted ? fmt::format("; choose with --columns{}", read_from_option) : ""));
}

Positions other_numbers(const TableLayout& layout, const std::vector<Selected>& taken) {
  Positions chosen = content_columns(layout);
  std::erase_if(chosen, [&](std::size_t position) {
    return !layout.columns[position].mostly_numbers() ||
           std::ranges::count(taken, position, &Selected::position) > 0;
  });
  return chosen;
}

/// Selects the `chosen` columns, and warns of those that are left out because nothing else has `taken` them.
std::vector<Selected> select_numbers(TableLayout& layout, const Positions& chosen,
                                     const std::vector<Selected>& taken) {
  Positions left_out = content_columns(layout);
  std::erase_if(left_out, [&](std::size_t position) {
    return std::ranges::binary_search(chosen, position) ||
           std::ranges::count(taken, position, &Selected::position) > 0;
  });
  if (!left_out.empty()) {
    layout.warnings.push_back(fmt::format("left out column{} {}: not numbers",
                                          left_out.size() == 1 ? "" : "s", labels(layout, left_out)));
  }
  std::vector<Selected> selected;
  for (const std::size_t position : chosen) selected.push_back(select(layout, position, ColumnType::number));
  return selected;
}

}  // namespace

std::string column_label(const TableLayout& layout, std::size_t position) {
  return layout.headings[position].empty() ? std::to_string(position + 1)
                                           : in_quotes(layout.headings[position]);
}

CsvOptions with_file_names(const CsvOptions& options) {
  CsvOptions in_file = options;
  if (auto columns = columns_read_from(options.read_from, options.columns, options.number_columns)) {
    in_file.columns = *std::move(columns);
    in_file.number_columns.reset();
  }
  return in_file;
}

std::vector<Selected> select_columns(TableLayout& layout, const CsvOptions& options) {
  ColumnLookup lookup(layout, options.columns);
  ColumnLookup any_column(layout, {});
  std::vector<Selected> copied;
  for (const std::string& name : options.verbatim)
    copied.emplace_back(any_column.find({name, ColumnType::text})).verbatim = true;

  std::vector<Selected> selected;
  if (!options.columns.empty()) {
    selected = select_listed(layout, lookup, options.columns);
    if (options.other_numbers) {
      std::vector<Selected> taken = copied;
      std::ranges::copy_if(selected, std::back_inserter(taken),
                           [](const Selected& column) { return column.spec.type != ColumnType::unused; });
      std::ranges::copy(select_numbers(layout, other_numbers(layout, taken), taken),
                        std::back_inserter(selected));
    }
  } else if (options.number_columns || options.other_numbers) {
    selected =
        select_numbers(layout, choose_numbers(layout, options.number_columns.value_or(0), copied), copied);
  } else {
    for (const std::size_t position : content_columns(layout)) {
      selected.push_back(select(layout, position,
                                layout.columns[position].texts == 0 ? ColumnType::number : ColumnType::text));
    }
  }
  selected.insert(selected.end(), copied.begin(), copied.end());
  return selected;
}

}  // namespace modelkeep::csv
