#include "io/json_document.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

bool is_whole_within(double number, std::int64_t low, std::int64_t high) {
  constexpr double exact_limit = 0x1p53;
  if (!(std::abs(number) <= exact_limit)) return false;
  const auto whole = static_cast<std::int64_t>(number);
  return static_cast<double>(whole) == number && whole >= low && whole <= high;
}

}  // namespace

JsonNode JsonDocument::root() const { return {*this, 0}; }

void JsonDocument::expect_input_of(std::size_t bytes) {
  constexpr std::size_t bytes_for_number = 3;
  constexpr std::size_t bytes_for_entry = 128;
  numbers_.reserve(bytes / bytes_for_number);
  entries_.reserve(bytes / bytes_for_entry);
}

JsonDocument::Run JsonDocument::store(std::string_view text) {
  texts_ += text;
  return {texts_.size() - text.size(), text.size()};
}

JsonDocument::Entry& JsonDocument::add(JsonType type) {
  if (open_ != none && entries_[open_].packed != JsonType::null) {
    // The array turns out to hold more than numbers, so those that came first need entries after all.
    const JsonType widest = std::exchange(entries_[open_].packed, JsonType::null);
    const Run run = entries_[open_].run;
    for (std::size_t i = 0; i < run.count; ++i)
      entries_.push_back(
          {.type = widest, .parent = open_, .end = entries_.size() + 1, .run = {run.first + i, 1}});
  }
  entries_.push_back(
      {.type = type, .parent = open_, .end = entries_.size() + 1, .key = std::exchange(next_key_, {})});
  return entries_.back();
}

void JsonDocument::key(std::string_view name) { next_key_ = store(name); }

void JsonDocument::open(JsonType array_or_object) {
  if (++depth_ > max_depth_)
    throw UnsupportedFormat(fmt::format("the document nests more than {} deep", max_depth_));
  Entry& entry = add(array_or_object);
  if (array_or_object == JsonType::array) entry.packed = JsonType::boolean;
  entry.run.first = numbers_.size();
  open_ = entries_.size() - 1;
}

void JsonDocument::close() {
  --depth_;
  entries_[open_].end = entries_.size();
  open_ = entries_[open_].parent;
}

void JsonDocument::add_text(std::string_view text) { add(JsonType::text).run = store(text); }

void JsonDocument::add_number(double number, JsonType type) {
  if (open_ != none && entries_[open_].packed != JsonType::null) {
    entries_[open_].packed = std::max(entries_[open_].packed, type);
    ++entries_[open_].run.count;
  } else {
    add(type).run = {numbers_.size(), 1};
  }
  numbers_.push_back(number);
}

std::span<double> JsonDocument::add_numbers(std::size_t count, JsonType type) {
  Entry& entry = add(JsonType::array);
  entry.packed = count == 0 ? JsonType::boolean : type;
  entry.run = {numbers_.size(), count};
  numbers_.resize(numbers_.size() + count);
  return std::span(numbers_).last(count);
}

JsonType JsonNode::type() const { return element_ == JsonDocument::none ? entry().type : entry().packed; }

std::string_view JsonNode::key() const {
  if (element_ != JsonDocument::none) return {};
  return std::string_view(document_->texts_).substr(entry().key.first, entry().key.count);
}

std::optional<JsonNode> JsonNode::find(std::string_view name) const {
  if (!is(JsonType::object)) refuse("an object");
  std::optional<JsonNode> found;
  for (std::size_t child = entry_ + 1; child < entry().end; child = document_->entries_[child].end) {
    const JsonNode member(*document_, child);
    if (member.entry().key.count != name.size() || member.key() != name) continue;
    if (found) member.fail("the key is repeated");
    found = member;
  }
  return found;
}

JsonNode JsonNode::operator[](std::string_view name) const {
  const std::optional<JsonNode> member = find(name);
  if (!member) fail(fmt::format("the key {} is missing", in_quotes(name)));
  return *member;
}

std::vector<JsonNode> JsonNode::items() const {
  if (!is(JsonType::array) && !is(JsonType::object)) refuse("an array");
  std::vector<JsonNode> found;
  if (number_type()) {
    for (std::size_t i = 0; i < entry().run.count; ++i) found.push_back({*document_, entry_, i});
  }
  for (std::size_t child = entry_ + 1; child < entry().end; child = document_->entries_[child].end)
    found.push_back({*document_, child});
  return found;
}

std::string_view JsonNode::text() const {
  if (!is(JsonType::text)) refuse("text");
  return std::string_view(document_->texts_).substr(entry().run.first, entry().run.count);
}

double JsonNode::number() const {
  if (!is(JsonType::boolean) && !is(JsonType::integer) && !is(JsonType::real)) refuse("a number");
  return document_->numbers_[entry().run.first + (element_ == JsonDocument::none ? 0 : element_)];
}

std::int64_t JsonNode::integer(std::int64_t low, std::int64_t high) const {
  if (!is_whole_within(number(), low, high)) refuse(fmt::format("a whole number from {} to {}", low, high));
  return static_cast<std::int64_t>(number());
}

std::optional<JsonType> JsonNode::number_type() const {
  if (!is(JsonType::array) || entry().packed == JsonType::null) return std::nullopt;
  return entry().packed;
}

std::span<const double> JsonNode::numbers(std::optional<std::size_t> count) const {
  if (!number_type()) refuse("an array of numbers");
  const JsonDocument::Run run = entry().run;
  if (count && *count != run.count)
    fail(expected_found(counted(*count, "number"), std::to_string(run.count)));
  return std::span(document_->numbers_).subspan(run.first, run.count);
}

std::vector<std::int32_t> JsonNode::integers(std::int32_t low, std::int32_t high,
                                             std::optional<std::size_t> count) const {
  const std::span<const double> values = numbers(count);
  std::vector<std::int32_t> whole(values.size());
  // A number that is out of range, or NaN, is changed here as a fraction is, and so fails the same test.
  const double least = low;
  const double most = high;
  for (std::size_t i = 0; i < values.size(); ++i)
    whole[i] = static_cast<std::int32_t>(std::min(most, std::max(least, values[i])));
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (whole[i] != values[i] || low > high) (void)JsonNode(*document_, entry_, i).integer(low, high);
  }
  return whole;
}

std::string JsonNode::path() const {
  const std::vector<JsonDocument::Entry>& entries = document_->entries_;
  std::string path = element_ == JsonDocument::none ? "" : fmt::format("[{}]", element_);
  for (std::size_t at = entry_; at != 0; at = entries[at].parent) {
    const std::size_t parent = entries[at].parent;
    if (entries[parent].type == JsonType::object) {
      constexpr std::size_t longest_key = 60;
      const std::string_view name = JsonNode(*document_, at).key().substr(0, longest_key);
      path = fmt::format("{}{}{}", parent == 0 ? "" : ".", name, path);
      continue;
    }
    std::size_t position = 0;
    for (std::size_t sibling = parent + 1; sibling != at; sibling = entries[sibling].end) ++position;
    path = fmt::format("[{}]{}", position, path);
  }
  return path;
}

void JsonNode::fail(std::string problem) const { throw CorruptFile(std::move(problem), {.field = path()}); }

void JsonNode::refuse(std::string_view expected) const {
  const JsonDocument::Run run = entry().run;
  std::string found = "null";
  switch (type()) {
    case JsonType::boolean:
    case JsonType::integer:
    case JsonType::real:
      found = fmt::format("{}",
                          document_->numbers_[run.first + (entry().type == JsonType::array ? element_ : 0)]);
      break;
    case JsonType::text:
      found = in_quotes(std::string_view(document_->texts_).substr(run.first, run.count));
      break;
    case JsonType::array: found = "an array"; break;
    case JsonType::object: found = "an object"; break;
    case JsonType::null: break;
  }
  fail(expected_found(expected, found));
}

}  // namespace modelkeep
