#include "api/summary/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>
#include <tuple>
#include <utility>

#include "core/column_match.h"
#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep::summary {
namespace {

using sketch::clipped;
using sketch::first_few;

std::string labels_text(const Tensor& labels, std::size_t max_items) {
  return first_few(labels.size(), max_items, [&](std::size_t i) {
    return labels.dtype() == DType::text ? in_quotes(labels.values<std::string>()[i])
                                         : element_text(labels, i);
  });
}

std::string values_text(const InputFacts& input, std::size_t max_items) {
  std::string text;
  if (input.categories != nullptr && input.categories->size() > 0) {
    text = labels_text(*input.categories, max_items);
    if (input.takes_others) text = *input.takes_others ? text + ", or any other" : "one of " + text;
  }
  if (input.gap_marker != nullptr)
    text += fmt::format("{}{} stands for a gap", text.empty() ? "" : "; ", value_text(*input.gap_marker));
  return text;
}

InputLine line_of(const InputFacts& input, std::size_t max_items) {
  InputLine line{clipped(input.name), std::string(input.type), "", values_text(input, max_items)};
  if (input.may_be_missing && input.type != "unused")
    line.missing = *input.may_be_missing ? "may be missing" : "required";
  return line;
}

bool are_alike(const InputFacts& first, const InputFacts& second) {
  const auto traits = [](const InputFacts& input) {
    return std::tie(input.type, input.may_be_missing, input.categories, input.gap_marker);
  };
  return traits(first) == traits(second);
}

void word_inputs(const Summary& summary, std::size_t max_lines, std::size_t max_items, Wording& wording) {
  const std::size_t width = summary.model().inputs().width.value_or(0);
  const std::size_t distinct = summary.distinct_inputs();
  const bool is_named = has_names(summary.model().inputs().columns);
  std::size_t first = 0;
  while (first < width && wording.inputs.size() < max_lines) {
    const InputFacts input = summary.input(first);
    InputLine& line = wording.inputs.emplace_back(line_of(input, max_items));
    std::size_t end = first + 1;
    if (!is_named) {
      while (end < width && are_alike(input, summary.input(end))) end = end < distinct ? end + 1 : width;
      line.name = end == first + 1 ? std::to_string(first) : fmt::format("{} to {}", first, end - 1);
    }
    first = end;
  }
  wording.more_inputs = width - first;
}

std::string outputs_text(const OutputFacts& outputs, bool are_labels, std::size_t max_items) {
  if (!outputs.meaning.empty()) return outputs.meaning;
  if (!outputs.width || (are_labels && outputs.width == 1 && outputs.names == nullptr)) return "";
  const std::string_view noun = are_labels ? "label" : outputs.dtype == DType::text ? "text" : "number";
  const std::string text = fmt::format("{} from {}", counted(*outputs.width, noun), outputs.method);
  return outputs.names != nullptr ? fmt::format("{}: {}", text, labels_text(*outputs.names, max_items))
                                  : text;
}

std::string maker_text(const Maker& maker) {
  std::string text = clipped(maker.name);
  if (!maker.estimator.empty()) text += fmt::format(" ({})", maker.estimator);
  return maker.is_format ? text + ", going by the format that it came in" : text;
}

std::string note_text(const Value& note, std::size_t max_items, bool is_inner) {
  if (note.type() == ValueType::text) return note.text();
  if (note.type() == ValueType::list) {
    const List& items = note.list();
    const std::string text = first_few(items.size(), max_items,
                                       [&](std::size_t i) { return note_text(items[i], max_items, true); });
    return is_inner ? '[' + text + ']' : text;
  }
  if (note.type() != ValueType::record) return value_text(note);
  const std::string text = first_few(note.record().size(), max_items, [&](std::size_t i) {
    const Field& field = note.record().begin()[i];
    return field.name + ": " + note_text(field.value, max_items, true);
  });
  return is_inner ? '{' + text + '}' : text;
}

/// A table with an indent, whose columns are as wide as their cells, within reason.
std::string aligned(std::vector<std::vector<std::string>> rows) {
  constexpr std::size_t widest = 32;
  std::vector<std::size_t> widths;
  for (std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::max(widths[i], std::min(row[i].size(), widest));
    }
  }
  std::string text;
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (widths[i] > 0) line += fmt::format("  {:<{}}", row[i], widths[i]);
    }
    text += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace

Wording put_in_words(const Summary& summary, std::size_t max_lines, std::size_t max_items) {
  Wording wording;
  word_inputs(summary, max_lines, max_items, wording);
  const std::optional<Tensor>& classes = summary.model().classes();
  if (classes) wording.facts.push_back({"classes", labels_text(*classes, 2 * max_items)});
  if (const std::optional<OutputFacts> outputs = summary.outputs()) {
    if (std::string text = outputs_text(*outputs, classes && outputs->method == "predict", max_items);
        !text.empty())
      wording.facts.push_back({"outputs", std::move(text)});
  }
  if (const Maker maker = summary.maker(); !maker.name.empty())
    wording.facts.push_back({"made by", maker_text(maker)});

  constexpr std::size_t bytes_to_a_line = 100;
  const Record& notes = summary.model().notes();
  for (const Field& note : std::span(notes.begin(), std::min(notes.size(), max_lines)))
    wording.notes.push_back({clipped(note.name), clipped(note_text(note.value, 2 * max_items, false),
                                                         bytes_to_a_line * max_lines)});
  if (notes.size() > max_lines)
    wording.notes.push_back({"...", fmt::format("and {} more", notes.size() - max_lines)});
  return wording;
}

std::vector<std::string> lines_of(const std::string& text) {
  std::vector<std::string> lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);)
    lines.push_back(line.ends_with('\r') ? line.substr(0, line.size() - 1) : line);
  if (lines.empty()) lines.emplace_back();
  return lines;
}

std::string fact_line(const Fact& fact) {
  return fmt::format("{:<11}{}\n", fact.label, printable(fact.text));
}

std::string summary_text(const Summary& summary) {
  constexpr std::size_t max_lines = 40;
  constexpr std::size_t max_items = 6;
  const Wording wording = put_in_words(summary, max_lines, max_items);
  std::string text = fact_line({"model", summary.description()});
  if (const std::optional<std::size_t> width = summary.model().inputs().width)
    text += fact_line({"inputs", std::to_string(*width)});
  std::vector<std::vector<std::string>> rows;
  for (const InputLine& line : wording.inputs)
    rows.push_back({line.name, line.type, line.missing, line.values});
  text += aligned(std::move(rows));
  if (wording.more_inputs > 0) text += fmt::format("  and {} more\n", wording.more_inputs);
  for (const Fact& fact : wording.facts) text += fact_line(fact);

  std::vector<std::vector<std::string>> notes;
  for (const Fact& note : wording.notes) {
    std::string label = note.label;
    for (std::string& line : lines_of(note.text))
      notes.push_back({std::exchange(label, ""), std::move(line)});
  }
  return notes.empty() ? text : text + "notes\n" + aligned(std::move(notes));
}

}  // namespace modelkeep::summary
