// The tools that every family's sketches use, to read fields and to chart values.

#include "models/sketch/sketchers.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/text.h"

namespace modelkeep::sketch {

std::string_view text_or(const Record& fields, std::string_view name, std::string_view otherwise) {
  const Value* value = optional_field(fields, name);
  return value != nullptr ? value->text() : otherwise;
}

bool is_set(const Record& fields, std::string_view flag) {
  const Value* value = optional_field(fields, flag);
  return value != nullptr && value->boolean();
}

std::size_t extent_of(const Record& fields, std::string_view tensor, std::size_t axis) {
  return fields.at(tensor).tensor().shape().at(axis);
}

std::string label_at(const Tensor& labels, std::size_t index) {
  return labels.dtype() == DType::text ? clipped(labels.values<std::string>()[index])
                                       : element_text(labels, index);
}

Bars largest_bars(std::string title, std::size_t count, FunctionRef<double(std::size_t)> value,
                  FunctionRef<std::string(std::size_t)> label) {
  constexpr std::size_t max_bars = 12;
  // The magnitude and the position of the largest so far, in falling order.
  std::vector<std::pair<double, std::size_t>> largest;
  for (std::size_t i = 0; i < count; ++i) {
    const double size = std::abs(value(i));
    if (size == 0 || !std::isfinite(size) || (largest.size() == max_bars && size <= largest.back().first))
      continue;
    largest.emplace(std::ranges::find_if(largest, [size](const auto& other) { return other.first < size; }),
                    size, i);
    if (largest.size() > max_bars) largest.pop_back();
  }
  Bars chart{.title = std::move(title), .others = count - largest.size()};
  for (const auto& [size, index] : largest) chart.bars.push_back({label(index), value(index)});
  return chart;
}

}  // namespace modelkeep::sketch
