#include "io/json_lines/block_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "core/buffer.h"
#include "core/column_match.h"
#include "core/text.h"
#include "io/json_text.h"

namespace modelkeep::jsonl {
namespace {

/// pandas holds a missing text as NaN, and Python writes it so.
bool is_missing(const Member& value) { return std::isnan(value.number); }

/// With its point, which is what tells 7.0 from the integer 7.
std::string real_text(double number) {
  if (!std::isfinite(number)) return fmt::format("{}", number);
  std::string text;
  append_json_number(text, number);
  return text;
}

[[noreturn]] void refuse_value(std::string_view expected, const Member& value) {
  std::string found;
  switch (value.sort) {
    case Sort::null: found = "null"; break;
    case Sort::boolean: found = value.magnitude == 0 ? "false" : "true"; break;
    case Sort::integer:
    case Sort::negative_integer: found = "the number " + digits_of(value); break;
    case Sort::real: found = "the number " + real_text(value.number); break;
    case Sort::text: found = "the string " + in_quotes(value.text); break;
    case Sort::array: found = "an array"; break;
    case Sort::object: found = "an object"; break;
  }
  throw InvalidInput(expected_found(expected, found));
}

double number_of(const Member& value, const ColumnSpec& input) {
  if (const TimeInput* time = time_of(input)) {
    if (value.sort == Sort::text) return time->of_text(value.text);
    if (is_missing(value)) return time->of_missing();
    // A number does not show its unit. pandas writes milliseconds, whichever unit the model counts in.
    refuse_value(time->unit.is_duration
                     ? R"(a duration as a string, such as "2 days 06:00:00")"
                     : R"(a date as a string, such as "2024-03-01" (in pandas, date_format="iso"))",
                 value);
  }
  if (value.sort == Sort::text || value.sort == Sort::array || value.sort == Sort::object)
    refuse_value("a number", value);
  return value.number;
}

/// A model that hashes its categories takes an integer for its digits. Nothing tells whether 1.0 was "1" or
/// "1.0" in training, so a real is refused.
std::string category_of(const Member& value, const ColumnSpec& input) {
  if (!input.known || !input.known->holds_hash_of) refuse_value("a string", value);
  if (value.sort != Sort::integer && value.sort != Sort::negative_integer && value.sort != Sort::boolean)
    refuse_value("a string or an integer", value);
  return digits_of(value);
}

/// Moves the kept cells to the front.
template <class Cell>
void close_gaps(Cell* cells, std::span<const std::size_t> kept) {
  if (kept.empty() || kept.back() + 1 == kept.size()) return;
  for (std::size_t row = 0; row < kept.size(); ++row) {
    if (kept[row] != row) cells[row] = std::move(cells[kept[row]]);
  }
}

}  // namespace

BlockBuilder::BlockBuilder(const Wanted& wanted, std::size_t lines)
    : wanted_(&wanted), columns_(wanted.inputs.size() + wanted.copied.size()) {
  const auto texts =
      static_cast<std::size_t>(std::ranges::count(wanted.inputs, ColumnType::text, &ColumnSpec::type));
  numbers_ = allocate(DType::f64, {wanted.inputs.size() - texts, lines});
  auto* next = reinterpret_cast<double*>(numbers_.get());
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const ColumnType type = i < wanted.inputs.size() ? wanted.inputs[i].type : ColumnType::text;
    if (type == ColumnType::unused) std::fill_n(next, lines, std::numeric_limits<double>::quiet_NaN());
    if (type == ColumnType::text) {
      columns_[i].texts.resize(lines);
      columns_[i].missing.resize(lines);
    } else {
      columns_[i].numbers = std::exchange(next, next + lines);
    }
  }
}

void BlockBuilder::put(std::size_t index, const LineParser& line, std::span<const std::size_t> positions) {
  const std::span<const ColumnSpec> inputs = wanted_->inputs;
  const std::span<const Member> members = line.members();
  std::size_t i = 0;
  try {
    for (; i < inputs.size(); ++i) {
      if (inputs[i].type == ColumnType::unused) continue;
      const Member& value = members[positions[i]];
      if (inputs[i].type == ColumnType::number) {
        columns_[i].numbers[index] = number_of(value, inputs[i]);
      } else if (value.sort == Sort::text) {
        columns_[i].texts[index] = value.text;
      } else if (is_missing(value)) {
        columns_[i].missing[index] = 1;
      } else {
        columns_[i].texts[index] = category_of(value, inputs[i]);
      }
    }
  } catch (InvalidInput& error) {
    error.relocate({.field = wanted_->label(i)});
    throw;
  }
  for (; i < columns_.size(); ++i) {
    const Member& value = members[positions[i]];
    if (is_missing(value)) {
      columns_[i].missing[index] = 1;
    } else if (value.sort == Sort::text && !wanted_->copies_json) {
      columns_[i].texts[index] = value.text;
    } else {
      columns_[i].texts[index] = line.json_of(positions[i]);
    }
  }
}

Column BlockBuilder::text_column(std::string name, Cells& cells, std::span<const std::size_t> kept) {
  close_gaps(cells.texts.data(), kept);
  close_gaps(cells.missing.data(), kept);
  cells.texts.resize(kept.size());
  cells.missing.resize(kept.size());
  Column column{std::move(name), Tensor(std::move(cells.texts))};
  if (std::ranges::count(cells.missing, 1) > 0)
    column.missing.assign(cells.missing.begin(), cells.missing.end());
  return column;
}

Table BlockBuilder::finish(std::span<const std::size_t> kept) && {
  const std::size_t inputs = wanted_->inputs.size();
  std::vector<Column> columns;
  columns.reserve(columns_.size());
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const std::string& name = i < inputs ? wanted_->inputs[i].name : wanted_->copied[i - inputs];
    if (i >= inputs || wanted_->inputs[i].type == ColumnType::text) {
      columns.push_back(text_column(name, columns_[i], kept));
    } else {
      close_gaps(columns_[i].numbers, kept);
      columns.push_back({name, Tensor(DType::f64, {kept.size()}, columns_[i].numbers, numbers_)});
    }
  }
  return Table(std::move(columns));
}

}  // namespace modelkeep::jsonl
