#include "io/csv/selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <unordered_map>

#include "core/text.h"

namespace modelkeep::csv {
namespace {

using Positions = std::vector<std::size_t>;

std::string labels(const Layout& layout, const Positions& positions) {
  std::vector<std::string> names;
  for (const std::size_t position : positions) names.push_back(column_label(layout, position));
  return listing(names, "and");
}

Selected select(const Layout& layout, std::size_t position, ColumnType type) {
  const std::string& heading = layout.headings[position];
  return {position, {heading.empty() ? std::to_string(position + 1) : heading, type}};
}

/// Every column but a spreadsheet's empty margins and the unheaded row index that pandas and R write.
Positions content_columns(const Layout& layout) {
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

class Headings {
 public:
  explicit Headings(const Layout& layout) : layout_(&layout) {
    for (std::size_t position = 0; position < layout.headings.size(); ++position) {
      if (layout.headings[position].empty()) continue;
      exact_[layout.headings[position]].push_back(position);
      loose_[loose_heading(layout.headings[position])].push_back(position);
    }
  }

  [[nodiscard]] Selected find(const ColumnSpec& wanted) const {
    if (wanted.type == ColumnType::unused) return {0, wanted};
    if (const auto match = exact_.find(wanted.name); match != exact_.end())
      return only(match->second, wanted);
    if (const auto match = loose_.find(loose_heading(wanted.name)); match != loose_.end())
      return only(match->second, wanted);
    const std::size_t width = layout_->columns.size();
    if (const auto position = as_position(wanted.name, width))
      return select(*layout_, *position, wanted.type);
    throw InvalidInput(
        fmt::format("no column {}; the table has {}", in_quotes(wanted.name),
                    layout_->header ? labels(*layout_, content_columns(*layout_))
                                    : fmt::format("no header, so choose by position, from 1 to {}", width)));
  }

 private:
  static Selected only(const Positions& matches, const ColumnSpec& wanted) {
    if (matches.size() == 1) return {matches.front(), wanted};
    throw InvalidInput(fmt::format("columns {} and {} are both headed {}; choose by position", matches[0] + 1,
                                   matches[1] + 1, in_quotes(wanted.name)));
  }

  const Layout* layout_;
  std::unordered_map<std::string_view, Positions> exact_;
  std::unordered_map<std::string, Positions> loose_;
};

/// pandas names columns 0, 1, 2 and so on, which are not positions.
bool lists_positions(const std::vector<ColumnSpec>& wanted, std::size_t width) {
  return std::ranges::count(wanted, "0", &ColumnSpec::name) == 0 &&
         std::ranges::any_of(
             wanted, [&](const ColumnSpec& spec) { return as_position(spec.name, width).has_value(); });
}

std::vector<Selected> select_listed(Layout& layout, const Headings& headings,
                                    const std::vector<ColumnSpec>& wanted) {
  const Positions content = content_columns(layout);
  const bool unnamed = wanted.front().name.empty();
  if (unnamed && content.size() != wanted.size()) {
    throw InvalidInput(expected_found(counted(wanted.size(), "column"), std::to_string(content.size())) +
                       "; choose them with --columns");
  }
  const bool in_order = unnamed || (!layout.header && content.size() == wanted.size() &&
                                    !lists_positions(wanted, layout.columns.size()));
  if (in_order && !unnamed && wanted.size() > 1) {
    std::vector<std::string> names;
    for (const ColumnSpec& spec : wanted) names.push_back(in_quotes(spec.name));
    layout.warnings.push_back("there is no header, so took the columns in order as " + listing(names, "and"));
  }
  std::vector<Selected> selected;
  for (const ColumnSpec& spec : wanted)
    selected.push_back(in_order ? Selected{content[selected.size()], spec} : headings.find(spec));
  return selected;
}

/// Tries ever wider readings of "the columns of numbers" until one has the wanted count.
Positions choose_numbers(const Layout& layout, std::size_t wanted, const std::vector<Selected>& copied) {
  Positions content = content_columns(layout);
  Positions first_choice;
  for (const bool with_copied : {false, true}) {
    for (const bool with_empty : {false, true}) {
      Positions chosen = content;
      std::erase_if(chosen, [&](std::size_t position) {
        const Tally& cells = layout.columns[position];
        if (!with_copied && std::ranges::count(copied, position, &Selected::position) > 0) return true;
        return !cells.mostly_numbers() && !(with_empty && cells.texts == 0);
      });
      if (wanted == 0 ? !chosen.empty() : chosen.size() == wanted) return chosen;
      if (first_choice.empty()) first_choice = chosen;
    }
  }
  // Reading them then names the first cell that is no number.
  if (content.size() == wanted) return content;
  if (first_choice.empty())
    throw InvalidInput("no column holds numbers; the table has " + labels(layout, content));
  throw InvalidInput(fmt::format("expected {} of numbers, found {} ({}){}", counted(wanted, "column"),
                                 first_choice.size(), labels(layout, first_choice),
                                 first_choice.size() > wanted ? "; choose with --columns" : ""));
}

Positions other_numbers(const Layout& layout, const std::vector<Selected>& taken) {
  Positions chosen = content_columns(layout);
  std::erase_if(chosen, [&](std::size_t position) {
    return !layout.columns[position].mostly_numbers() ||
           std::ranges::count(taken, position, &Selected::position) > 0;
  });
  return chosen;
}

/// Warns of the columns that are neither `chosen` nor `taken` otherwise.
std::vector<Selected> select_numbers(Layout& layout, const Positions& chosen,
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

std::string column_label(const Layout& layout, std::size_t position) {
  return layout.headings[position].empty() ? std::to_string(position + 1)
                                           : in_quotes(layout.headings[position]);
}

std::vector<Selected> select_columns(Layout& layout, const CsvOptions& options) {
  const Headings headings(layout);
  std::vector<Selected> copied;
  for (const std::string& name : options.verbatim)
    copied.emplace_back(headings.find({name, ColumnType::text})).verbatim = true;

  std::vector<Selected> selected;
  if (!options.columns.empty()) {
    selected = select_listed(layout, headings, options.columns);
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
