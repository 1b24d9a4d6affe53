#include "models/sketch/features.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/text.h"

namespace modelkeep::sketch {

struct Features::Trace {
  std::function<Feature(std::size_t)> describe;
  /// Null if no column is an unchanged input.
  std::function<std::optional<std::size_t>(std::size_t)> input_at = {};
  /// The most calls that tracing one column takes.
  std::size_t cost = 1;
};

Features::Features(std::optional<std::size_t> width, Trace trace) : width_(width) {
  // A file can chain any number of steps. Past this the columns are only numbered, which spares the stack.
  constexpr std::size_t max_cost = 256;
  if (trace.cost <= max_cost) trace_ = std::make_shared<const Trace>(std::move(trace));
}

std::size_t Features::cost() const { return trace_ ? trace_->cost : 0; }

// The members of a chain take more columns than the model has: the answers of those before them.
bool Features::is_traced(std::size_t column) const { return trace_ && (!width_ || column < *width_); }

Feature Features::operator[](std::size_t column) const {
  return is_traced(column) ? trace_->describe(column) : Feature{fmt::format("{} {}", stem_, column)};
}

std::optional<std::size_t> Features::input_at(std::size_t column) const {
  return is_traced(column) && trace_->input_at ? trace_->input_at(column) : std::nullopt;
}

Features Features::of_inputs(const Inputs& inputs) {
  const auto describe = [&inputs](std::size_t column) {
    const bool is_named = column < inputs.columns.size() && !inputs.columns[column].name.empty();
    return Feature{.name = is_named ? clipped(inputs.columns[column].name) : fmt::format("input {}", column),
                   .keeps_gaps = true};
  };
  return {inputs.width, Trace{describe, [](std::size_t column) { return std::optional(column); }}};
}

Features Features::joined(std::vector<Features> parts) {
  struct Parts {
    std::vector<Features> parts;
    std::vector<std::size_t> starts;

    [[nodiscard]] std::pair<const Features&, std::size_t> locate(std::size_t column) const {
      const auto part =
          static_cast<std::size_t>(std::ranges::upper_bound(starts, column) - starts.begin()) - 1;
      return {parts[part], column - starts[part]};
    }
  };
  const auto all = std::make_shared<Parts>();
  std::size_t width = 0;
  std::size_t cost = 0;
  for (const Features& part : parts) {
    all->starts.push_back(std::exchange(width, width + part.width().value()));
    cost = std::max(cost, part.cost());
  }
  all->parts = std::move(parts);
  const auto describe = [all](std::size_t column) {
    const auto [part, position] = all->locate(column);
    return part[position];
  };
  const auto input_at = [all](std::size_t column) {
    const auto [part, position] = all->locate(column);
    return part.input_at(position);
  };
  return {width, Trace{describe, input_at, cost + 1}};
}

Features Features::picked(std::span<const std::int64_t> columns) const {
  const auto source = [columns](std::size_t column) { return static_cast<std::size_t>(columns[column]); };
  return {columns.size(),
          Trace{[before = *this, source](std::size_t column) { return before[source(column)]; },
                [before = *this, source](std::size_t column) { return before.input_at(source(column)); },
                cost() + 1}};
}

Features Features::computed(std::optional<std::size_t> width, Describe describe, std::size_t lookups) const {
  auto from_before = [before = *this, describe = std::move(describe)](std::size_t column) {
    return describe(before, column);
  };
  return {width, Trace{.describe = std::move(from_before), .cost = (lookups * cost()) + 1}};
}

Features Features::filled() const {
  const auto describe = [before = *this](std::size_t column) {
    Feature feature = before[column];
    feature.keeps_gaps = false;
    return feature;
  };
  return {width_, Trace{describe, [before = *this](std::size_t column) { return before.input_at(column); },
                        cost() + 1}};
}

Features Features::with_width(std::size_t width) const {
  Features sized = *this;
  sized.width_ = width;
  return sized;
}

std::string clipped(std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return std::string(text);
  std::size_t end = 0;
  while (end < max_bytes) end += std::max<std::size_t>(utf8_length(text.substr(end)), 1);
  return std::string(text.substr(0, end)) + "...";
}

std::string first_few(std::size_t count, std::size_t shown,
                      const std::function<std::string(std::size_t)>& item) {
  std::string text;
  for (std::size_t i = 0; i < std::min(count, shown); ++i) text += (i > 0 ? ", " : "") + item(i);
  return count > shown ? fmt::format("{} and {} more", text, count - shown) : text;
}

}  // namespace modelkeep::sketch
