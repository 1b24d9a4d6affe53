#include "formats/lightgbm/category_lists.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "core/parse_number.h"
#include "core/text.h"
#include "io/json_document.h"
#include "modelkeep/error.h"

namespace modelkeep::lightgbm {
namespace {

constexpr std::string_view lists_field = "pandas_categorical";

Tensor read_list(JsonNode list) {
  if (list.number_type()) return Tensor(std::vector(list.numbers().begin(), list.numbers().end()));
  if (!list.is(JsonType::array)) list.refuse("a list of categories");
  std::vector<std::string> names;
  for (const JsonNode item : list.items()) {
    if (!item.is(JsonType::text)) {
      throw UnsupportedFormat(
          fmt::format("expected only text or only numbers as categories; {}", boosting::codes_hint),
          {.field = list.path()});
    }
    names.emplace_back(item.text());
  }
  return Tensor(std::move(names));
}

std::vector<Tensor> read_lists(std::string_view json) {
  std::vector<Tensor> lists;
  if (json.substr(std::min(json.find_first_not_of(' '), json.size())) == "null") return lists;
  try {
    const JsonDocument document = read_json_document(json);
    for (const JsonNode list : document.root().items()) lists.push_back(read_list(list));
  } catch (Error& error) {
    error.relocate({.field = std::string(lists_field) + error.place().field});
    throw;
  }
  return lists;
}

/// What training saw of a column.
struct SeenValues {
  /// Whether it was declared to be categorical, so that the trees split it by sets of codes.
  bool is_categorical = false;
  /// False if it was of no use to any split, as a constant column is. The file then tells nothing of it.
  bool is_known = false;
  double low = 0;
  double high = 0;
};

SeenValues read_seen_values(const Section& header, std::string_view info) {
  if (info == "none") return {};
  const bool is_range = info.starts_with('[') && info.ends_with(']');
  SeenValues seen{.is_categorical = !is_range, .is_known = true, .low = INFINITY, .high = -INFINITY};
  for (const std::string_view item : split_at(':', is_range ? info.substr(1, info.size() - 2) : info)) {
    const std::optional<double> value = whole_text_as<double>(item);
    if (!value) header.fail("feature_infos", expected_found("a range or a list of codes", in_quotes(info)));
    seen.low = std::min(seen.low, *value);
    seen.high = std::max(seen.high, *value);
  }
  return seen;
}

std::vector<SeenValues> read_columns(const Sections& file, std::size_t count) {
  std::vector<SeenValues> columns;
  for (const std::string_view info : file.header.words("feature_infos", count))
    columns.push_back(read_seen_values(file.header, info));
  for (const std::string_view item : split_at(',', file.categorical_feature)) {
    const std::optional<std::size_t> column = whole_text_as<std::size_t>(item);
    if (column && *column < count && !columns[*column].is_known) columns[*column].is_categorical = true;
  }
  return columns;
}

using Doubt = std::uint32_t;
constexpr Doubt impossible = std::numeric_limits<Doubt>::max() / 2;

/// How unusual it would be for `list` to belong to `column`. An ordered category has a list but is split as a
/// number, so any column of small whole numbers could be one. A wrong choice among those is safe only for a
/// list of text, since the user's rows are then refused, and so only there do they rank differently.
Doubt doubt_about(const Tensor& list, const SeenValues& column) {
  const auto last_code = static_cast<double>(list.size()) - 1;
  if (column.is_known && column.high > last_code) return impossible;
  if (column.is_categorical) return 0;
  if (column.low < 0 || column.low != std::floor(column.low) || column.high != std::floor(column.high))
    return impossible;
  const bool spans_list = column.is_known && column.low == 0 && column.high == last_code;
  return spans_list || list.dtype() != DType::text ? 1 : 2;
}

[[noreturn]] void ask_for_columns(std::size_t lists, std::string_view finding) {
  throw StructureMismatch(
      fmt::format(
          "the file has {} of categories but does not say for which columns, and {}; name the columns that "
          "had pandas' category dtype with the `type` option (--as {}A,B in the command), or, {}",
          counted(lists, "list"), finding, stated_columns_prefix, boosting::codes_hint),
      {.field = std::string(lists_field)});
}

/// Finds the least doubtful way to give each list a column, in order. List i goes to column i + s, where s,
/// the number of columns skipped so far, never falls. `least` holds the least doubt with which the lists from
/// i on can be placed once s columns are skipped.
class ColumnSearch {
 public:
  ColumnSearch(std::span<const Tensor> lists, std::span<const SeenValues> columns)
      : lists_(lists), columns_(columns), spare_(columns.size() - lists.size()) {
    constexpr std::size_t max_table_size = std::size_t{1} << 24U;
    if ((lists.size() + 1) * (spare_ + 2) > max_table_size)
      ask_for_columns(lists.size(), "there are too many to try");
    least_.assign((lists.size() + 1) * (spare_ + 2), impossible);
    for (std::size_t skipped = 0; skipped <= spare_; ++skipped) least(lists.size(), skipped) = 0;
    for (std::size_t list = lists.size(); list-- > 0;) {
      for (std::size_t skipped = spare_ + 1; skipped-- > 0;)
        least(list, skipped) = std::min(if_placed(list, skipped), least(list, skipped + 1));
    }
  }

  std::vector<std::size_t> columns(std::span<const std::string> names) {
    if (least(0, 0) == impossible) ask_for_columns(lists_.size(), "they fit none");
    std::vector<std::size_t> found;
    for (std::size_t list = 0, skipped = 0; list < lists_.size(); ++list) {
      skipped = best_place(list, skipped);
      if (least(list, skipped + 1) == least(list, skipped)) {
        ask_for_columns(lists_.size(),
                        fmt::format("one fits both {} and {}", in_quotes(names[list + skipped]),
                                    in_quotes(names[list + best_place(list, skipped + 1)])));
      }
      found.push_back(list + skipped);
    }
    return found;
  }

 private:
  Doubt& least(std::size_t list, std::size_t skipped) { return least_[(list * (spare_ + 2)) + skipped]; }

  Doubt if_placed(std::size_t list, std::size_t skipped) {
    return std::min(doubt_about(lists_[list], columns_[list + skipped]) + least(list + 1, skipped),
                    impossible);
  }

  std::size_t best_place(std::size_t list, std::size_t skipped) {
    while (if_placed(list, skipped) != least(list, skipped)) ++skipped;
    return skipped;
  }

  std::span<const Tensor> lists_;
  std::span<const SeenValues> columns_;
  std::size_t spare_;
  std::vector<Doubt> least_;
};

std::vector<std::size_t> stated_columns(std::string_view stated, std::span<const std::string> names,
                                        std::span<const Tensor> lists) {
  std::vector<std::size_t> columns;
  for (const std::string_view item : split_at(',', stated)) {
    std::string name(item);
    std::ranges::replace(name, ' ', '_');
    auto column = static_cast<std::size_t>(std::ranges::find(names, name) - names.begin());
    if (column == names.size()) column = whole_text_as<std::size_t>(item).value_or(column);
    if (column >= names.size())
      throw StructureMismatch(fmt::format("the model has no column {}", in_quotes(item)), {.field = "type"});
    columns.push_back(column);
  }
  std::ranges::sort(columns);
  columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
  if (columns.size() != lists.size()) {
    throw StructureMismatch(fmt::format("expected {}, one for each list of categories, found {}",
                                        counted(lists.size(), "column"), columns.size()),
                            {.field = "type"});
  }
  return columns;
}

}  // namespace

boosting::Categories read_category_lists(const Sections& file, std::span<const std::string> names,
                                         std::string_view type) {
  const std::vector<Tensor> lists = read_lists(file.pandas_categorical.value_or("null"));
  const bool is_stated = type.starts_with(stated_columns_prefix);
  if (lists.empty() && !is_stated) return {};
  if (lists.size() > names.size())
    throw CorruptFile("there are more lists of categories than features",
                      {.field = std::string(lists_field)});
  const std::vector<SeenValues> seen = read_columns(file, names.size());
  const std::vector<std::size_t> columns =
      is_stated ? stated_columns(type.substr(stated_columns_prefix.size()), names, lists)
                : ColumnSearch(lists, seen).columns(names);
  boosting::Categories categories;
  for (std::size_t list = 0; list < lists.size(); ++list) {
    if (doubt_about(lists[list], seen[columns[list]]) == impossible) {
      throw StructureMismatch(
          fmt::format("the values of {} in training were not the codes of a list of {} categories",
                      in_quotes(names[columns[list]]), lists[list].size()),
          {.field = "type"});
    }
    categories.emplace(columns[list], lists[list]);
  }
  return categories;
}

}  // namespace modelkeep::lightgbm
