#pragma once

#include <simdjson.h>

#include <cstdint>
#include <new>
#include <optional>
#include <string_view>

#include "core/sizes.h"
#include "modelkeep/tensor.h"

namespace modelkeep::safetensors {

using Json = simdjson::dom::element;

/// A text's tree, or the reason why it is not JSON.
struct ParsedJson {
  /// `text` must be followed by SIMDJSON_PADDING bytes that may be read. It is not needed afterwards.
  ParsedJson(simdjson::dom::parser& parser, std::string_view text)
      : error(parser.parse_into_document(tree, text.data(), text.size(), false).error()) {
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  }

  simdjson::dom::document tree;
  simdjson::error_code error;
};

/// Empty if `json` is missing or of another type.
template <class T, class Element>
std::optional<T> json_as(Element json) {
  T value;
  return std::move(json).get(value) == simdjson::SUCCESS ? std::optional<T>(value) : std::nullopt;
}

/// Empty unless `json` is a list of at most `max_rank` counts.
template <class Element>
std::optional<Shape> json_counts(Element json) {
  const auto list = json_as<simdjson::dom::array>(std::move(json));
  if (!list || list->size() > max_rank) return std::nullopt;
  Shape counts;
  counts.reserve(list->size());
  for (const Json item : *list) {
    const auto count = json_as<std::uint64_t>(item);
    if (!count) return std::nullopt;
    counts.push_back(*count);
  }
  return counts;
}

}  // namespace modelkeep::safetensors
