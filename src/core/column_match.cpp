#include "core/column_match.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "core/parse_number.h"
#include "core/text.h"
#include "core/trim.h"
#include "modelkeep/model.h"

namespace modelkeep {
namespace {

/// pandas names an unheaded column so, with its position from 0 at the end.
constexpr std::string_view unheaded_prefix = "Unnamed: ";

std::optional<std::size_t> unheaded_position(std::string_view name) {
  return name.starts_with(unheaded_prefix) ? whole_text_as<std::size_t>(name.substr(unheaded_prefix.size()))
                                           : std::nullopt;
}

/// The first few names, in single quotes.
std::string some_names(std::span<const std::string> names) {
  constexpr std::size_t max_names_shown = 10;
  std::string text;
  for (const std::string& name : names.first(std::min(names.size(), max_names_shown))) {
    const std::string shortened = in_quotes(name);
    text += fmt::format("{}'{}'", text.empty() ? "" : ", ", shortened.substr(1, shortened.size() - 2));
  }
  if (names.size() > max_names_shown) text += fmt::format(" and {} more", names.size() - max_names_shown);
  return text.empty() ? "none" : text;
}

}  // namespace

bool has_names(std::span<const ColumnSpec> columns) {
  return std::ranges::any_of(columns, [](const ColumnSpec& column) { return !column.name.empty(); });
}

std::string_view without_padding(std::string_view text) { return trimmed(text, " \t"); }

std::string loose_heading(std::string_view heading) {
  heading.remove_prefix(std::min(heading.find_first_not_of("# \t"), heading.size()));
  return ascii_lower(without_padding(heading));
}

std::string underscored_heading(std::string_view heading) {
  std::string form = loose_heading(heading);
  std::ranges::replace(form, ' ', '_');
  return form;
}

ColumnFinder::ColumnFinder(std::span<const std::string> headings, std::span<const ColumnSpec> model_columns)
    : headings_(headings), model_columns_(model_columns) {
  for (std::size_t position = 0; position < headings.size(); ++position)
    exact_[headings[position]].push_back(position);
}

std::vector<std::size_t> ColumnFinder::find(std::string_view name) {
  if (auto renamed = find_renamed(name); !renamed.empty()) return renamed;
  if (const auto match = exact_.find(name); match != exact_.end()) return match->second;
  if (auto unheaded = find_unheaded(name); !unheaded.empty()) return unheaded;
  if (auto loose = find_loosely(name, loose_heading, loose_); !loose.empty()) return loose;
  return find_loosely(name, underscored_heading, underscored_);
}

std::vector<std::size_t> ColumnFinder::find_loosely(std::string_view name, LooseForm form,
                                                    std::optional<LooseIndex>& index) const {
  if (!index) index = index_headings(form);
  const auto match = index->find(form(name));
  return match == index->end() ? std::vector<std::size_t>() : match->second;
}

// pandas reads the headings a, a as "a" and "a.1". It also reads an empty first heading as "Unnamed: 0.1" if
// the file has an "Unnamed: 0" already, as one that was saved twice does.
std::vector<std::size_t> ColumnFinder::find_renamed(std::string_view name) const {
  if (const auto own = exact_.find(name); own != exact_.end()) {
    if (own->second.size() == 1) return {};
    const std::string second = fmt::format("{}.1", name);
    const bool model_has_both =
        !exact_.contains(second) && std::ranges::count(model_columns_, second, &ColumnSpec::name) > 0;
    return model_has_both ? std::vector{own->second.front()} : std::vector<std::size_t>();
  }
  const std::size_t point = name.rfind('.');
  const std::size_t repeat =
      point == std::string_view::npos ? 0 : whole_text_as<std::size_t>(name.substr(point + 1)).value_or(0);
  const auto first = exact_.find(name.substr(0, point));
  if (repeat == 0 || first == exact_.end()) return {};
  if (repeat < first->second.size()) return {first->second[repeat]};
  const bool is_next_name = repeat == 1 || exact_.contains(fmt::format("{}.{}", first->first, repeat - 1));
  return is_next_name ? find_unheaded(first->first) : std::vector<std::size_t>();
}

std::vector<std::size_t> ColumnFinder::find_unheaded(std::string_view name) const {
  if (const auto position = unheaded_position(name); position && *position < headings_.size()) {
    if (headings_[*position].empty()) return {*position};
  }
  if (!name.empty()) return {};
  const auto own = std::ranges::find(model_columns_, name, &ColumnSpec::name);
  if (own == model_columns_.end()) return {};
  const auto match = exact_.find(fmt::format("{}{}", unheaded_prefix, own - model_columns_.begin()));
  return match == exact_.end() ? std::vector<std::size_t>() : match->second;
}

// A loose match must never give one column to two inputs. So a heading that is exactly one of the model's
// names serves no other, and two names that both lack an exact heading cannot share a loose one.
ColumnFinder::LooseIndex ColumnFinder::index_headings(LooseForm form) const {
  LooseIndex index;
  std::unordered_set<std::string_view> own_names;
  std::unordered_map<std::string, std::size_t> seekers;
  for (const ColumnSpec& column : model_columns_) {
    own_names.insert(column.name);
    if (!exact_.contains(column.name)) ++seekers[form(column.name)];
  }
  for (std::size_t position = 0; position < headings_.size(); ++position) {
    std::string loose = form(headings_[position]);
    if (loose.empty() || own_names.contains(headings_[position]) || seekers[loose] > 1) continue;
    index[std::move(loose)].push_back(position);
  }
  return index;
}

void expect_row_width(std::size_t found, std::optional<std::size_t> expected) {
  if (expected && *expected != found)
    throw ShapeMismatch(expected_found(counted(*expected, "value") + " in each row", std::to_string(found)));
}

std::vector<std::optional<std::size_t>> match_columns(const Inputs& inputs,
                                                      const std::vector<std::string>& headings) {
  std::vector<std::optional<std::size_t>> positions;
  const bool by_name = has_names(inputs.columns);
  if (!by_name)
    expect_row_width(headings.size(), inputs.columns.empty() ? inputs.width : inputs.columns.size());
  if (!by_name || std::ranges::equal(inputs.columns, headings, {}, &ColumnSpec::name)) {
    for (std::size_t position = 0; position < headings.size(); ++position) positions.emplace_back(position);
    return positions;
  }
  ColumnFinder finder(headings, inputs.columns);
  std::vector<std::string> absent;
  for (const ColumnSpec& column : inputs.columns) {
    const std::vector<std::size_t> found = finder.find(column.name);
    positions.push_back(found.size() == 1 ? std::optional(found.front()) : std::nullopt);
    if (found.size() == 1 || column.type == ColumnType::unused) continue;
    if (!found.empty()) {
      throw InvalidInput(
          fmt::format("the table has {} columns named {}", found.size(), some_names({&column.name, 1})));
    }
    absent.push_back(column.name);
  }
  if (absent.empty()) return positions;
  throw InvalidInput(fmt::format("the table lacks the column{} {}; it has {}", absent.size() == 1 ? "" : "s",
                                 some_names(absent), some_names(headings)));
}

}  // namespace modelkeep
