#pragma once

// Says what the columns are at each point inside a model, so that a coefficient can be shown as
// "colour = red" and not as "column 17". A step may have millions of columns, of which a reader sees a few.
// So Features holds no list, but a way of tracing any one column back through the steps before it.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/model.h"

namespace modelkeep::sketch {

/// One column.
struct Feature {
  std::string name;
  /// Whether it is 1 if what its name says is so, and otherwise 0.
  bool is_flag = false;
  /// If it holds the codes of categories, the encoder's entry with their `categories` and `codes`.
  const Record* codebook = nullptr;
  /// Whether it is known to be NaN exactly where its input is missing.
  bool keeps_gaps = false;
};

/// The columns that a step takes or gives. It points into the model, which must outlive it.
class Features {
 public:
  using Describe = std::function<Feature(const Features& before, std::size_t column)>;

  /// Columns of which nothing is known but their numbers. `stem` is a literal, such as "component".
  explicit Features(std::optional<std::size_t> width = {}, std::string_view stem = "column")
      : width_(width), stem_(stem) {}
  [[nodiscard]] static Features of_inputs(const Inputs& inputs);
  /// Sets parts side by side. Each must know its width.
  [[nodiscard]] static Features joined(std::vector<Features> parts);

  /// Some of these columns, with their values unchanged. `columns` must outlive the result.
  [[nodiscard]] Features picked(std::span<const std::int64_t> columns) const;
  /// Columns that are worked out from these. `describe` looks at no more than `lookups` of them.
  [[nodiscard]] Features computed(std::optional<std::size_t> width, Describe describe,
                                  std::size_t lookups = 1) const;
  /// These columns once an imputer has filled their gaps.
  [[nodiscard]] Features filled() const;
  [[nodiscard]] Features with_width(std::size_t width) const;

  [[nodiscard]] std::optional<std::size_t> width() const { return width_; }
  [[nodiscard]] Feature operator[](std::size_t column) const;
  /// The model's input that a column holds, if it has come this far unchanged but for filled gaps.
  [[nodiscard]] std::optional<std::size_t> input_at(std::size_t column) const;

 private:
  struct Trace;

  Features(std::optional<std::size_t> width, Trace trace);
  [[nodiscard]] std::size_t cost() const;
  [[nodiscard]] bool is_traced(std::size_t column) const;

  std::optional<std::size_t> width_;
  std::string_view stem_ = "column";
  std::shared_ptr<const Trace> trace_;
};

/// The text, cut short with "..." if it has more than `max_bytes`.
[[nodiscard]] std::string clipped(std::string_view text, std::size_t max_bytes = 120);
/// Joins the first few of `count` items with commas, as in "a, b, c and 97 more".
[[nodiscard]] std::string first_few(std::size_t count, std::size_t shown,
                                    const std::function<std::string(std::size_t)>& item);

}  // namespace modelkeep::sketch
