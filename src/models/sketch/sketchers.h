#pragma once

// What the files of this folder share. Each lists the kinds that it sketches, and sketch.cpp joins the lists.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/optional_field.h"
#include "models/sketch/sketch.h"

namespace modelkeep::sketch {

struct Sketcher {
  std::string_view kind;
  std::string_view title;
  /// Completes a sketch that has its title, its inputs and a `row_cost` of all its values. May be null.
  void (*complete)(const Record& fields, Sketch& sketch) = nullptr;
  /// Whether the kind never runs. Of any other, a model that cannot run may lack fields and is not completed.
  bool only_holds_data = false;
};

std::vector<Sketcher> classical_sketchers();
std::vector<Sketcher> column_sketchers();
std::vector<Sketcher> composite_sketchers();
std::vector<Sketcher> network_sketchers();
std::vector<Sketcher> tree_sketchers();

/// Null if no file lists the kind.
[[nodiscard]] const Sketcher* find_sketcher(std::string_view kind);

/// Sketches an entry of a model's steps, parts or members.
[[nodiscard]] Sketch sketch_entry(const Record& entry, Features inputs);

// These read fields that have been validated, where a null counts as absent.
[[nodiscard]] std::string_view text_or(const Record& fields, std::string_view name,
                                       std::string_view otherwise);
[[nodiscard]] bool is_set(const Record& fields, std::string_view flag);
[[nodiscard]] std::size_t extent_of(const Record& fields, std::string_view tensor, std::size_t axis = 0);

/// Empty if the field is absent.
template <class T>
[[nodiscard]] std::span<const T> values_of(const Record& fields, std::string_view tensor) {
  const Value* value = optional_field(fields, tensor);
  return value != nullptr ? value->tensor().values<T>() : std::span<const T>();
}

/// A label or a category, cut to fit a figure.
[[nodiscard]] std::string label_at(const Tensor& labels, std::size_t index);

/// The bars of the largest magnitudes among `count` values, leaving out any that are 0 or not finite.
[[nodiscard]] Bars largest_bars(std::string title, std::size_t count, FunctionRef<double(std::size_t)> value,
                                FunctionRef<std::string(std::size_t)> label);

}  // namespace modelkeep::sketch
