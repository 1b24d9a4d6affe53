#include "formats/lightgbm/sections.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "core/field_path.h"
#include "core/parse_number.h"
#include "core/text.h"
#include "io/json_document.h"
#include "modelkeep/error.h"

namespace modelkeep::lightgbm {
namespace {

constexpr std::string_view pandas_prefix = "pandas_categorical:";

class LineReader {
 public:
  explicit LineReader(std::string_view text) : rest_(without_byte_order_mark(text)) { advance(); }

  /// The current line, without blanks at its end. Empty lines are skipped, so this is empty only at the end.
  [[nodiscard]] std::string_view line() const { return line_; }
  void advance() {
    for (line_ = {}; line_.empty() && !rest_.empty();) {
      const std::string_view whole = rest_.substr(0, rest_.find('\n'));
      line_ = whole.substr(0, whole.find_last_not_of(" \t\r") + 1);
      rest_.remove_prefix(std::min(whole.size() + 1, rest_.size()));
    }
  }

 private:
  std::string_view rest_;
  std::string_view line_;
};

bool ends_trees(std::string_view line) {
  return line == "end of trees" || line == "feature importances:" || line == "feature_importances:";
}

[[noreturn]] void refuse_cut_off(std::string_view text, std::string_view where) {
  throw CorruptFile(fmt::format("the file is cut off {}", where), {.offset = text.size()});
}

void fill(Section& section, LineReader& lines) {
  for (; !lines.line().empty() && !lines.line().starts_with("Tree=") && !ends_trees(lines.line());
       lines.advance())
    section.add(lines.line());
}

/// Reads what follows the trees: importances, training parameters and the names of categories. Losing the
/// names would change the answers, so a file must end where a writer would stop, as far as that can be told.
void read_tail(std::string_view text, LineReader& lines, Sections& sections) {
  constexpr std::string_view declared = "[categorical_feature: ";
  bool in_parameters = false;
  std::string_view last;
  for (; !lines.line().empty(); lines.advance()) {
    last = lines.line();
    if (last == "parameters:" || last == "end of parameters") in_parameters = last == "parameters:";
    if (in_parameters && last.starts_with(declared) && last.ends_with(']'))
      sections.categorical_feature = last.substr(declared.size(), last.size() - declared.size() - 1);
    if (last.starts_with(pandas_prefix)) sections.pandas_categorical = last.substr(pandas_prefix.size());
    if (last.starts_with("Tree=")) throw CorruptFile("another tree follows the end of the trees");
  }
  sections.has_known_end = last == "end of parameters" || sections.pandas_categorical;
  if (sections.has_known_end) return;
  if (in_parameters) refuse_cut_off(text, "inside its parameters");
  const bool has_whole_line =
      ends_trees(last) || (text.ends_with('\n') && last.find('=') != std::string_view::npos);
  if (!has_whole_line) refuse_cut_off(text, "after its trees");
}

}  // namespace

void Section::add(std::string_view line) {
  const std::size_t equals = std::min(line.find('='), line.size());
  lines_.push_back({line.substr(0, equals), line.substr(std::min(equals + 1, line.size()))});
}

std::optional<std::string_view> Section::find(std::string_view key) const {
  const auto line = std::ranges::find(lines_, key, &Line::key);
  if (line == lines_.end()) return std::nullopt;
  if (std::ranges::find(line + 1, lines_.end(), key, &Line::key) != lines_.end())
    fail(key, "the line is repeated");
  return line->value;
}

std::string_view Section::at(std::string_view key) const {
  const std::optional<std::string_view> value = find(key);
  if (!value) fail(key, "the line is missing");
  return *value;
}

std::vector<std::string_view> Section::words(std::string_view key, std::optional<std::size_t> count) const {
  std::vector<std::string_view> items = split_at(' ', at(key));
  if (count && items.size() != *count)
    fail(key, expected_found(counted(*count, "item"), std::to_string(items.size())));
  return items;
}

template <class T>
std::vector<T> Section::numbers(std::string_view key, std::size_t count) const {
  if (count == 0 && !find(key)) return {};
  const std::vector<std::string_view> items = words(key, count);
  std::vector<T> values;
  values.reserve(count);
  for (const std::string_view item : items) {
    const std::optional<T> value = whole_text_as<T>(item);
    if (!value)
      fail(key, expected_found(std::is_integral_v<T> ? "a whole number" : "a number", in_quotes(item)));
    values.push_back(*value);
  }
  return values;
}

std::size_t Section::count(std::string_view key, int low) const {
  const std::int32_t value = numbers<std::int32_t>(key, 1).front();
  if (value < low) fail(key, fmt::format("expected at least {}, found {}", low, value));
  return static_cast<std::size_t>(value);
}

void Section::fail(std::string_view key, std::string problem) const {
  ErrorPlace place{.field = join_path(name_, key)};
  if (const auto line = std::ranges::find(lines_, key, &Line::key); line != lines_.end())
    place.offset = static_cast<std::uint64_t>(line->key.data() - file_.data());
  throw CorruptFile(std::move(problem), std::move(place));
}

Sections split_sections(std::string_view text) {
  LineReader lines(text);
  Sections sections{.header = Section(text, "")};
  fill(sections.header, lines);
  while (lines.line().starts_with("Tree=")) {
    const std::size_t index = sections.trees.size();
    Section& tree = sections.trees.emplace_back(text, fmt::format("trees[{}]", index));
    tree.add(lines.line());
    lines.advance();
    fill(tree, lines);
    if (!lines.line().empty() && tree.count("Tree") != index)
      tree.fail("Tree", expected_found(std::to_string(index), tree.at("Tree")));
  }
  if (lines.line().empty()) refuse_cut_off(text, "before the end of its trees");
  read_tail(text, lines, sections);
  return sections;
}

std::vector<std::string_view> split_at(char separator, std::string_view text) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find(separator));
    if (!part.empty()) parts.push_back(part);
    text.remove_prefix(std::min(part.size() + 1, text.size()));
  }
  return parts;
}

template std::vector<double> Section::numbers(std::string_view, std::size_t) const;
template std::vector<std::int32_t> Section::numbers(std::string_view, std::size_t) const;
template std::vector<std::uint32_t> Section::numbers(std::string_view, std::size_t) const;

}  // namespace modelkeep::lightgbm
