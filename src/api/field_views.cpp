// The two ways in which `inspect` shows a model's fields: Tree draws them for a terminal, and Summariser
// makes a record of them for JSON. Neither prints a large tensor; they give its dtype, shape and size
// instead.

#include "api/field_views.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "api/statistics.h"
#include "core/dtype.h"
#include "core/sizes.h"
#include "core/text.h"
#include "io/elements.h"
#include "io/leaves.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

constexpr std::size_t max_values_shown = 8;

/// Decides, for both views, what is shown of a tensor beyond its dtype and shape.
class TensorFacts {
 public:
  TensorFacts(const Record& fields, Detail detail) : detail_(detail), progress_(fields) {}

  [[nodiscard]] bool shows_values(const Tensor& tensor) const {
    if (tensor.size() == 0 || tensor.rank() > 1) return false;
    // Labels and column names are what people look for, and there are seldom many.
    if (tensor.dtype() == DType::text) return tensor.size() <= 3 * max_values_shown;
    return detail_ != Detail::shapes && is_real(tensor.dtype()) && tensor.size() <= max_values_shown;
  }

  std::optional<Statistics> statistics(const Tensor& tensor) {
    if (detail_ != Detail::statistics) return std::nullopt;
    const TensorView numbers = as_real(tensor);
    const auto found = is_real(numbers.dtype()) ? std::optional(statistics_of(numbers)) : std::nullopt;
    progress_.advance(numbers.size());
    return found;
  }

 private:
  Detail detail_;
  ElementProgress progress_;
};

std::string histogram_text(const Statistics& statistics) {
  constexpr std::array<std::string_view, 9> bars = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const std::size_t tallest = std::ranges::max(statistics.histogram);
  std::string text;
  for (const std::size_t count : statistics.histogram)
    text += bars.at(ceil_div(count * (bars.size() - 1), tallest));
  return text;
}

std::string statistics_text(const Statistics& statistics) {
  std::string non_finite = fmt::format("{} non-finite", statistics.non_finite);
  if (statistics.finite == 0) return non_finite;
  return fmt::format("min {:.6g}, max {:.6g}, mean {:.6g}, {}  |{}|", statistics.lowest, statistics.highest,
                     statistics.mean, non_finite, histogram_text(statistics));
}

class Tree {
 public:
  Tree(const Record& fields, Detail detail) : facts_(fields, detail) { add_fields(fields, ""); }
  std::string take() && { return std::move(text_); }

 private:
  void add_fields(const Record& record, const std::string& margin) {
    for (const Field& field : record) add(field.name, field.value, margin, &field + 1 == record.end());
  }

  void add(const std::string& name, const Value& value, const std::string& margin, bool last) {
    if (value.type() == ValueType::tagged) {
      return add(fmt::format("{} ({})", name, value.tagged().tag()), value.tagged().value(), margin, last);
    }
    const std::optional<std::string> line = one_line(value);
    text_ +=
        fmt::format("{}{} {}\n", margin, last ? "└─" : "├─", printable(line ? name + ": " + *line : name));
    const std::string inner = margin + (last ? "   " : "│  ");
    if (value.type() == ValueType::tensor) {
      const auto statistics = facts_.statistics(value.tensor());
      if (statistics && value.tensor().size() > 0)
        text_ += fmt::format("{}  {}\n", inner, statistics_text(*statistics));
    } else if (!line && value.type() == ValueType::record) {
      add_fields(value.record(), inner);
    } else if (!line) {
      const List& list = value.list();
      for (std::size_t i = 0; i < list.size(); ++i)
        add(std::to_string(i), list[i], inner, i + 1 == list.size());
    }
  }

  /// The value on one line, or nothing if it must be drawn as a branch with a line for each of its parts.
  [[nodiscard]] std::optional<std::string> one_line(const Value& value) const {
    if (value.type() == ValueType::tensor) return tensor_line(value.tensor());
    if (value.type() == ValueType::record) return value.record().empty() ? std::optional("{}") : std::nullopt;
    if (value.type() != ValueType::list) return value_text(value);
    const List& list = value.list();
    if (std::ranges::any_of(list, has_parts)) return std::nullopt;
    const std::size_t shown = std::min(list.size(), 2 * max_values_shown);
    std::string text = "[";
    for (std::size_t i = 0; i < shown; ++i) text += (i > 0 ? ", " : "") + value_text(list[i]);
    return text + (shown < list.size() ? fmt::format(" and {} more]", list.size() - shown) : "]");
  }

  [[nodiscard]] std::string tensor_line(const Tensor& tensor) const {
    std::string text = tensor_text(tensor);
    if (!facts_.shows_values(tensor)) return fmt::format("{}, {}", text, size_text(stored_bytes(tensor)));
    for (std::size_t i = 0; i < tensor.size(); ++i) {
      text += i == 0 ? " = " : ", ";
      text += tensor.dtype() == DType::text ? in_quotes(element_text(tensor, i)) : element_text(tensor, i);
    }
    return text;
  }

  TensorFacts facts_;
  std::string text_;
};

class Summariser {
 public:
  Summariser(const Record& fields, Detail detail) : facts_(fields, detail) {}

  Record summarise(const Record& record) {
    Record summary;
    for (const Field& field : record) summary.set(field.name, summarise(field.value));
    return summary;
  }

 private:
  Value summarise(const Value& value) {
    switch (value.type()) {
      case ValueType::bytes: return Record{{"bytes", value.bytes().size()}};
      case ValueType::tensor: return summarise_tensor(value.tensor());
      case ValueType::record: return summarise(value.record());
      case ValueType::tagged: return Tagged(value.tagged().tag(), summarise(value.tagged().value()));
      case ValueType::list: break;
      default: return value;
    }
    List items;
    for (const Value& item : value.list()) items.push_back(summarise(item));
    return items;
  }

  Record summarise_tensor(const Tensor& tensor) {
    Record summary{{"dtype", dtype_name(tensor.dtype())},
                   {"shape", List(tensor.shape().begin(), tensor.shape().end())},
                   {"bytes", stored_bytes(tensor)}};
    if (const auto statistics = facts_.statistics(tensor)) {
      const auto if_any = [&](double number) { return statistics->finite > 0 ? Value(number) : Value(); };
      summary.set("min", if_any(statistics->lowest))
          .set("max", if_any(statistics->highest))
          .set("mean", if_any(statistics->mean))
          .set("non_finite", statistics->non_finite)
          .set("histogram", List(statistics->histogram.begin(), statistics->histogram.end()));
    }
    return summary;
  }

  TensorFacts facts_;
};

}  // namespace

std::string field_tree(const Record& fields, Detail detail) { return Tree(fields, detail).take(); }

Record field_summaries(const Record& fields, Detail detail) {
  return Summariser(fields, detail).summarise(fields);
}

std::uint64_t stored_bytes(const Tensor& tensor) {
  if (tensor.dtype() != DType::text) return tensor.size() * dtype_bits(tensor.dtype()) / 8;
  std::uint64_t bytes = 0;
  for (const std::string& text : tensor.values<std::string>()) bytes += text.size();
  return bytes;
}

std::string size_text(std::uint64_t bytes) {
  constexpr double step = 1024;
  auto size = static_cast<double>(bytes);
  if (size < step) return fmt::format("{} B", bytes);
  for (const std::string_view unit : {"KiB", "MiB", "GiB"}) {
    size /= step;
    if (size < step) return fmt::format("{:.1f} {}", size, unit);
  }
  return fmt::format("{:.1f} TiB", size / step);
}

}  // namespace modelkeep
