#pragma once

#include <optional>
#include <string_view>

#include "formats/pickle/translator.h"

// The calls with which Python pickles its own plain types, and the tagged values that they become.
namespace modelkeep::pickle {

void know_python_types(Translator& translator);
void know_dates(Translator& translator);

[[nodiscard]] Value bytes_value(std::string_view bytes);

/// A set's members in the order in which modelkeep's Python package saves them, if they are text or integers.
[[nodiscard]] Nodes in_fixed_order(const Nodes& members);

/// The numbers in a tuple or list such as a shape. Empty unless they are integers, none is negative, and
/// there are no more than a tensor has axes.
[[nodiscard]] std::optional<Shape> sizes_in(const Node& sequence);
[[nodiscard]] List list_of_sizes(const Shape& sizes);

/// The value that a dict node has for a text key, or null. It is for the small dicts that hold settings, and
/// finds nothing in a large one.
[[nodiscard]] const Node* setting_in(const Node& dict, std::string_view key);

/// The fields for a pickle's result: its entries if it is a dict with text keys, or else the one field
/// "value". `torch_arrays` marks the tensors as PyTorch's.
[[nodiscard]] Record fields_of(Translator& translator, const Node& root, bool torch_arrays);

}  // namespace modelkeep::pickle
