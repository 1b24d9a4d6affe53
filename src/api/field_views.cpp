// The two ways in which `inspect` shows a model's fields: Tree draws them for a terminal, and Summariser
// makes a record of them for JSON. Neither prints a large tensor; they give its dtype, shape and size
// instead.

#include "api/field_views.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "core/dtype.h"
#include "core/sizes.h"
#include "core/text.h"
#include "io/elements.h"
#include "io/leaves.h"
#include "modelkeep/error.h"

namespace modelkeep {
namespace {

constexpr std::size_t max_values_shown = 8;

/// The bytes of a tensor's numbers or characters.
std::uint64_t stored_bytes(const TensorRef& tensor) {
  if (tensor.dtype != DType::text) return tensor.bytes();
  std::uint64_t bytes = 0;
  for (const std::string& text : tensor.loaded->values<std::string>()) bytes += text.size();
  return bytes;
}

/// Decides, for both views, what is shown of a tensor beyond its dtype and shape, and reads that.
class TensorFacts {
 public:
  // Statistics go through the values twice.
  TensorFacts(const Contents& contents, Detail detail)
      : detail_(detail), pieces_(contents), progress_(2 * totals_of(contents).values) {}

  /// The values, if they are to be shown. They are valid until the next call.
  std::optional<TensorView> shown_values(const TensorRef& tensor) {
    const std::size_t size = tensor.size();
    if (size == 0 || tensor.shape.size() > 1) return std::nullopt;
    // Labels and column names are what people look for, and there are seldom many.
    if (tensor.dtype == DType::text)
      return size <= 3 * max_values_shown ? std::optional<TensorView>(*tensor.loaded) : std::nullopt;
    if (detail_ == Detail::shapes || !is_real(tensor.dtype) || size > max_values_shown) return std::nullopt;
    pieces_.start(tensor);
    return pieces_.next();
  }

  std::optional<Statistics> statistics(const TensorRef& tensor) {
    if (detail_ != Detail::statistics) return std::nullopt;
    if (!is_real(tensor.dtype) && tensor.dtype != DType::c64) {
      progress_.advance(2 * tensor.size());
      return std::nullopt;
    }
    TensorView piece;
    bool is_all_in_piece = false;
    return statistics_of([&](PieceVisitor visit) {
      if (!is_all_in_piece) pieces_.start(tensor);
      do {
        if (!is_all_in_piece) piece = pieces_.next();
        is_all_in_piece = piece.size() == tensor.size();
        visit(as_real(piece));
        progress_.advance(piece.size());
      } while (!pieces_.done());
    });
  }

  /// With statistics the whole file counts as checked, so this reads the tensors that have none.
  void finish() {
    if (detail_ == Detail::statistics) pieces_.check_the_rest();
  }

 private:
  Detail detail_;
  PieceReader pieces_;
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

class Tree {
 public:
  Tree(const Contents& contents, Detail detail) : contents_(contents), facts_(contents, detail) {
    add_fields(contents.outline().fields(), "");
    facts_.finish();
  }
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
      const TensorRef tensor = contents_.tensor(value.tensor());
      const auto statistics = facts_.statistics(tensor);
      if (statistics && tensor.size() > 0)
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
  [[nodiscard]] std::optional<std::string> one_line(const Value& value) {
    if (value.type() == ValueType::tensor) return tensor_line(contents_.tensor(value.tensor()));
    if (value.type() == ValueType::record) return value.record().empty() ? std::optional("{}") : std::nullopt;
    if (value.type() != ValueType::list) return value_text(value);
    const List& list = value.list();
    if (std::ranges::any_of(list, has_parts)) return std::nullopt;
    const std::size_t shown = std::min(list.size(), 2 * max_values_shown);
    std::string text = "[";
    for (std::size_t i = 0; i < shown; ++i) text += (i > 0 ? ", " : "") + value_text(list[i]);
    return text + (shown < list.size() ? fmt::format(" and {} more]", list.size() - shown) : "]");
  }

  [[nodiscard]] std::string tensor_line(const TensorRef& tensor) {
    std::string text = tensor.text();
    const std::optional<TensorView> values = facts_.shown_values(tensor);
    if (!values) return fmt::format("{}, {}", text, size_text(stored_bytes(tensor)));
    for (std::size_t i = 0; i < values->size(); ++i) {
      text += i == 0 ? " = " : ", ";
      text += tensor.dtype == DType::text ? in_quotes(element_text(*values, i)) : element_text(*values, i);
    }
    return text;
  }

  const Contents& contents_;
  TensorFacts facts_;
  std::string text_;
};

class Summariser {
 public:
  Summariser(const Contents& contents, Detail detail) : contents_(contents), facts_(contents, detail) {}

  Record run() {
    Record summary = summarise(contents_.outline().fields());
    facts_.finish();
    return summary;
  }

 private:
  Record summarise(const Record& record) {
    Record summary;
    for (const Field& field : record) summary.set(field.name, summarise(field.value));
    return summary;
  }

  Value summarise(const Value& value) {
    switch (value.type()) {
      case ValueType::bytes: return Record{{"bytes", value.bytes().size()}};
      case ValueType::tensor: return summarise_tensor(contents_.tensor(value.tensor()));
      case ValueType::record: return summarise(value.record());
      case ValueType::tagged: return Tagged(value.tagged().tag(), summarise(value.tagged().value()));
      case ValueType::list: break;
      default: return value;
    }
    List items;
    for (const Value& item : value.list()) items.push_back(summarise(item));
    return items;
  }

  Record summarise_tensor(const TensorRef& tensor) {
    Record summary{{"dtype", dtype_name(tensor.dtype)},
                   {"shape", List(tensor.shape.begin(), tensor.shape.end())},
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

  const Contents& contents_;
  TensorFacts facts_;
};

}  // namespace

std::string field_tree(const Contents& contents, Detail detail) { return Tree(contents, detail).take(); }

Record field_summaries(const Contents& contents, Detail detail) { return Summariser(contents, detail).run(); }

void visit_statistics(
    const Contents& contents,
    FunctionRef<void(const std::string& path, const TensorRef&, const std::optional<Statistics>&)> visit) {
  TensorFacts facts(contents, Detail::statistics);
  for_each_leaf(contents.outline().fields(), [&](const std::string& path, const Value& leaf) {
    if (leaf.type() != ValueType::tensor) return;
    const TensorRef tensor = contents.tensor(leaf.tensor());
    visit(path, tensor, facts.statistics(tensor));
  });
  facts.finish();
}

std::string statistics_text(const Statistics& statistics) {
  std::string non_finite = fmt::format("{} non-finite", statistics.non_finite);
  if (statistics.finite == 0) return non_finite;
  return fmt::format("min {:.6g}, max {:.6g}, mean {:.6g}, {}  |{}|", statistics.lowest, statistics.highest,
                     statistics.mean, non_finite, histogram_text(statistics));
}

Totals totals_of(const Contents& contents) {
  Totals totals;
  for_each_leaf(contents.outline().fields(), [&](const std::string& /*path*/, const Value& leaf) {
    if (leaf.type() != ValueType::tensor) return;
    const TensorRef tensor = contents.tensor(leaf.tensor());
    ++totals.tensors;
    totals.values += tensor.size();
    totals.bytes += stored_bytes(tensor);
  });
  return totals;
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
