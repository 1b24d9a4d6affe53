#include "io/json_lines/keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <utility>

#include "core/column_match.h"
#include "core/text.h"
#include "io/read_from.h"

namespace modelkeep::jsonl {
namespace {

constexpr std::size_t no_member = std::numeric_limits<std::size_t>::max();
constexpr std::string_view listing_advice =
    "name the keys to read with --columns (in C++, the option `read_from`)";

std::vector<std::string> keys_of(const LineParser& line) {
  std::vector<std::string> keys;
  for (const Member& member : line.members()) keys.emplace_back(member.key);
  return keys;
}

std::string listed_keys(std::vector<std::string> keys) {
  for (std::string& key : keys) key = in_quotes(key);
  return keys.empty() ? "no keys" : listing(keys, "and");
}

void refuse_nested_rows(std::span<const Member> items) {
  if (items.empty() || (items.front().sort != Sort::object && items.front().sort != Sort::array)) return;
  throw InvalidInput("this is a JSON array of rows; put each on a line of its own, as jq -c '.[]' does");
}

}  // namespace

Wanted::Wanted(const JsonLinesOptions& options)
    : inputs(options.inputs.columns),
      keys(columns_read_from(options.read_from, inputs, options.inputs.width).value_or(inputs)),
      width(inputs.empty() ? options.inputs.width : inputs.size()),
      copied(options.verbatim),
      copies_json(options.verbatim_as_json) {
  if (!has_names(keys)) {
    keys_are = Keys::of_first_line;
  } else if (!std::ranges::equal(keys, inputs, {}, &ColumnSpec::name, &ColumnSpec::name)) {
    keys_are = Keys::listed;
  }
  if (inputs.empty()) inputs = keys;
}

void Wanted::follow(const LineParser& first) {
  std::vector<std::string> names = keys_of(first);
  if (first.is_array()) {
    refuse_nested_rows(first.members());
  } else if (names.size() != width) {
    // A copied key is an input too only if the model needs every key.
    const auto positions = find_copied(*this, first);
    std::size_t position = 0;
    std::vector<std::string> others;
    for (std::string& name : names) {
      if (std::ranges::count(positions, std::optional(position++)) == 0) others.push_back(std::move(name));
    }
    names = std::move(others);
  }
  if (names.empty() || names.size() != width.value_or(names.size())) {
    const std::string expected = width ? counted(*width, "value") : "some values";
    if (first.is_array()) throw InvalidInput(expected_found(expected, std::to_string(names.size())));
    throw InvalidInput(fmt::format("the model has no column names and takes {}, but the line has {}; {}",
                                   expected, listed_keys(names), listing_advice));
  }
  keys_are = first.is_array() ? Keys::none : Keys::of_first_line;
  inputs.resize(names.size());
  keys = inputs;
  for (std::size_t i = 0; i < names.size(); ++i) {
    keys[i].name = names[i];
    inputs[i].name = first.is_array() ? std::to_string(i + 1) : names[i];
  }
}

std::string Wanted::label(std::size_t input) const {
  return keys_are == Keys::none ? fmt::format("value {}", input + 1) : "key " + in_quotes(keys[input].name);
}

KeyMatcher::KeyMatcher(const Wanted& wanted) : wanted_(&wanted) {
  std::size_t place = 0;
  for (const ColumnSpec& key : wanted.keys) {
    if (key.type != ColumnType::unused && wanted.keys_are != Wanted::Keys::none)
      places_.emplace(key.name, place);
    ++place;
  }
  for (const std::string& key : wanted.copied) places_.emplace(key, place++);
  positions_.resize(place);
}

std::span<const std::size_t> KeyMatcher::match(const LineParser& line) {
  const std::span<const Member> members = line.members();
  if (is_matched_ && !line.is_array() && std::ranges::equal(members, keys_, {}, &Member::key))
    return positions_;
  is_matched_ = false;
  if (line.is_array()) {
    match_in_order(members);
    return positions_;
  }
  if (wanted_->keys_are == Wanted::Keys::none) {
    throw InvalidInput(
        fmt::format("the model has no column names and the first line was an array, so send arrays, or {}",
                    listing_advice));
  }
  keys_.resize(members.size());
  for (std::size_t i = 0; i < members.size(); ++i) keys_[i] = members[i].key;
  if (!match_exactly()) match_loosely();
  if (wanted_->keys_are == Wanted::Keys::of_first_line) refuse_other_keys();
  is_matched_ = true;
  return positions_;
}

void KeyMatcher::match_in_order(std::span<const Member> items) {
  refuse_nested_rows(items);
  if (wanted_->keys_are == Wanted::Keys::listed || !wanted_->copied.empty())
    throw InvalidInput("expected an object, since keys were named to be read or copied; found an array");
  if (items.size() != positions_.size())
    throw InvalidInput(expected_found(counted(positions_.size(), "value"), std::to_string(items.size())));
  std::iota(positions_.begin(), positions_.end(), 0);
}

/// A short cut for the usual line, which has each wanted key once and spelled exactly.
bool KeyMatcher::match_exactly() {
  std::ranges::fill(positions_, no_member);
  std::size_t found = 0;
  for (std::size_t position = 0; position < keys_.size(); ++position) {
    for (auto [place, end] = places_.equal_range(keys_[position]); place != end; ++place, ++found) {
      if (std::exchange(positions_[place->second], position) != no_member) return false;
    }
  }
  return found == places_.size();
}

void KeyMatcher::match_loosely() {
  ColumnFinder finder(keys_, wanted_->keys);
  std::vector<std::string> absent;
  std::size_t place = 0;
  const auto find = [&](const std::string& key) {
    const std::vector<std::size_t> found = finder.find(key);
    if (found.size() > 1)
      throw InvalidInput(fmt::format("the line has the key {} more than once", in_quotes(key)));
    if (found.empty()) absent.push_back(key);
    return found.empty() ? no_member : found.front();
  };
  for (const ColumnSpec& key : wanted_->keys)
    positions_[place++] = key.type == ColumnType::unused ? no_member : find(key.name);
  for (const std::string& key : wanted_->copied) positions_[place++] = find(key);
  if (absent.empty()) return;
  throw InvalidInput(fmt::format("the line lacks the key{} {}{}; it has {}; write null for a missing value",
                                 absent.size() == 1 ? "" : "s", listed_keys(absent),
                                 wanted_->keys_are == Wanted::Keys::of_first_line ? " of the first line" : "",
                                 listed_keys(keys_)));
}

/// A model without names takes every value, so another key means that the line is not like the first.
void KeyMatcher::refuse_other_keys() const {
  std::vector<bool> is_read(keys_.size());
  for (const std::size_t position : positions_) {
    if (position != no_member) is_read[position] = true;
  }
  for (std::size_t position = 0; position < keys_.size(); ++position) {
    if (is_read[position] || std::ranges::count(wanted_->keys, keys_[position], &ColumnSpec::name) > 0)
      continue;
    throw InvalidInput(fmt::format("the model has no column names, and the first line had no key {}; {}",
                                   in_quotes(keys_[position]), listing_advice));
  }
}

std::vector<std::optional<std::size_t>> find_copied(const Wanted& wanted, const LineParser& line) {
  std::vector<std::optional<std::size_t>> positions(wanted.copied.size());
  if (positions.empty() || line.is_array()) return positions;
  const std::vector<std::string> keys = keys_of(line);
  ColumnFinder finder(keys, {});
  for (std::size_t i = 0; i < positions.size(); ++i) {
    if (const auto found = finder.find(wanted.copied[i]); found.size() == 1) positions[i] = found.front();
  }
  return positions;
}

}  // namespace modelkeep::jsonl
