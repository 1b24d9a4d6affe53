// The steps that turn categories into numbers. Both look each cell up in its column's Codebook. An
// ordinal_encoder gives the code itself, and a one_hot_encoder sets the output at that position to 1.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/buffer.h"
#include "core/text.h"
#include "models/pipeline/number_table.h"
#include "models/pipeline/step.h"
#include "models/text_index.h"

namespace modelkeep::pipeline {
namespace {

/// Holds the code that each category of one column is given, and those of missing and unseen cells.
class Codebook {
 public:
  explicit Codebook(Fields& fields) {
    const Tensor& categories = fields.tensor("categories");
    categories_ = &categories;
    is_text_ = categories.dtype() == DType::text;
    if (categories.rank() != 1 || (!is_text_ && categories.dtype() != DType::f64))
      fields.refuse("categories", "a vector of f64 or text");
    codes_ = fields.tensor("codes", DType::f64, categories.shape()).values<double>();
    const std::optional<std::size_t> faulty =
        is_text_ ? by_text_.emplace(categories.values<std::string>()).first_repeat()
                 : add_numbers(categories.values<double>());
    if (faulty) {
      fields.fail("categories", expected_found("distinct categories, none of them NaN or infinite",
                                               in_quotes(element_text(categories, *faulty))));
    }
    if (is_text_) add_trimmed_forms(categories.values<std::string>());
    if (!is_text_) table_ = NumberTable(categories.values<double>(), codes_);
    if (fields.has("missing")) missing_ = fields.number("missing");
    if (fields.has("unknown")) unknown_ = fields.number("unknown");
  }

  [[nodiscard]] ColumnType type() const { return is_text_ ? ColumnType::text : ColumnType::number; }

  void visit_known_text(std::size_t column, KnownTextVisitor visit) const {
    if (is_text_) visit(column, {{*categories_}, missing_.has_value()});
  }

  /// Fails unless every code is a position among `width` columns, or -1 for none.
  void expect_positions(const Fields& fields, std::size_t width) const {
    const auto check = [&](std::string_view name, double code) {
      if (code >= -1 && code < static_cast<double>(width) && code == std::floor(code)) return;
      fields.fail(
          name, expected_found(fmt::format("-1 or a whole number below {}", width), fmt::format("{}", code)));
    };
    for (const double code : codes_) check("codes", code);
    check("missing", missing_.value_or(-1));
    check("unknown", unknown_.value_or(-1));
  }

  /// Calls `put(row, code)` for each cell of a column of an f64 matrix.
  template <class Put>
  void encode(const TensorView& matrix, std::size_t column, BlockContext& context, const Put& put) const {
    const auto cells = matrix.values<double>();
    Unseen unseen{.encoder = this, .column = column};
    for (std::size_t row = 0; row < matrix.shape()[0]; ++row) {
      const double cell = cells[(row * matrix.shape()[1]) + column];
      if (const double* code = find(cell, context)) {
        put(row, *code);
        continue;
      }
      if (!unknown_ || std::isinf(cell))
        throw InvalidCell(expected_found("a category seen in training", describe(cell, context)), row,
                          column);
      if (unseen.count++ == 0) unseen.example = describe(cell, context);
      put(row, *unknown_);
    }
    if (unseen.count > 0) context.unseen.push_back(std::move(unseen));
  }

 private:
  /// Returns the position of the first category that is not finite, or is listed twice.
  std::optional<std::size_t> add_numbers(std::span<const double> categories) {
    for (std::size_t i = 0; i < categories.size(); ++i) {
      if (!std::isfinite(categories[i]) || !by_number_.emplace(categories[i], &codes_[i]).second) return i;
    }
    return std::nullopt;
  }

  /// pandas keeps the spaces around a cell of a CSV file, so a category may have them. Our reader drops them,
  /// so the category must also be found without.
  void add_trimmed_forms(std::span<const std::string> categories) {
    for (std::size_t i = 0; i < categories.size(); ++i) {
      const std::string_view form = without_padding(categories[i]);
      if (form != categories[i] && !by_trimmed_text_.emplace(form, &codes_[i]).second)
        by_trimmed_text_[form] = nullptr;
    }
  }

  /// The cell's code, or null if its category was not seen in training.
  [[nodiscard]] const double* find(double cell, const BlockContext& context) const {
    if (std::isnan(cell)) return missing_ ? &*missing_ : nullptr;
    const auto look_up = [](const auto& codes, const auto& key) {
      const auto found = codes.find(key);
      return found == codes.end() ? nullptr : found->second;
    };
    if (!by_text_) {
      const double* const code = table_.find(cell);
      return code != nullptr ? code : look_up(by_number_, cell);
    }
    const std::string_view text = context.text(cell);
    if (const std::uint32_t position = by_text_->find(text); position != TextIndex::absent)
      return &codes_[position];
    return context.may_be_trimmed ? look_up(by_trimmed_text_, text) : nullptr;
  }

  [[nodiscard]] std::string describe(double cell, const BlockContext& context) const {
    if (std::isnan(cell)) return "a missing value";
    return is_text_ ? in_quotes(context.text(cell)) : fmt::format("{}", cell);
  }

  const Tensor* categories_ = nullptr;
  bool is_text_ = false;
  std::span<const double> codes_;
  std::optional<TextIndex> by_text_;
  /// Null where two categories have the same form.
  std::unordered_map<std::string_view, const double*> by_trimmed_text_;
  std::unordered_map<double, const double*> by_number_;
  NumberTable table_;
  std::optional<double> missing_;
  std::optional<double> unknown_;
};

std::vector<Fields*> column_entries(Fields& fields) {
  std::vector<Fields*> entries = fields.records("columns");
  if (entries.empty()) fields.refuse("columns", "at least one column");
  check_width(fields, "columns", entries.size());
  return entries;
}

class OrdinalEncoder final : public Step {
 public:
  explicit OrdinalEncoder(Fields& fields) {
    for (Fields* entry : column_entries(fields)) shape_.inputs.append(books_.emplace_back(*entry).type());
    shape_.outputs = {books_.size(), ColumnType::number};
  }

  [[nodiscard]] Tensor run(Method /*method*/, const TensorView& rows, BlockContext& context) const override {
    const Tensor matrix = as_f64(rows);
    context.types = CellTypes();
    TensorBuffer<double> codes(rows.shape());
    for (std::size_t column = 0; column < books_.size(); ++column) {
      books_[column].encode(matrix, column, context, [&](std::size_t row, double code) {
        codes[(row * books_.size()) + column] = code;
      });
    }
    return std::move(codes).finish();
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t output) const override { return output; }

  void visit_known_text(KnownTextVisitor visit) const override {
    for (std::size_t column = 0; column < books_.size(); ++column)
      books_[column].visit_known_text(column, visit);
  }

 private:
  std::vector<Codebook> books_;
};

class OneHotEncoder final : public BlockStep {
 public:
  explicit OneHotEncoder(Fields& fields) {
    std::size_t total = 0;
    for (Fields* entry : column_entries(fields)) {
      const Codebook& book = books_.emplace_back(*entry);
      const std::size_t width = entry->count("width", 0, max_width);
      book.expect_positions(*entry, width);
      shape_.inputs.append(book.type());
      first_outputs_.push_back(total);
      total += width;
      check_width(fields, "columns", total);
    }
    shape_.outputs = {total, ColumnType::number};
  }

  [[nodiscard]] Block run_any(Method /*method*/, const Block& rows, BlockContext& context) const override {
    const Tensor matrix = as_f64(rows);
    context.note_dense_row(books_.size());
    context.types = CellTypes();
    // With only a few categories to a column, the steps that follow are quicker on dense rows.
    constexpr std::size_t few = 16;
    if (shape_.outputs.size() > few * books_.size()) return sparse_flags(matrix, context);
    return dense_flags(matrix, context);
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t output) const override {
    return static_cast<std::size_t>(std::ranges::upper_bound(first_outputs_, output) -
                                    first_outputs_.begin()) -
           1;
  }

  void visit_known_text(KnownTextVisitor visit) const override {
    for (std::size_t column = 0; column < books_.size(); ++column)
      books_[column].visit_known_text(column, visit);
  }

 private:
  /// Calls `set(row, column, output)` for each cell that sets an output to 1.
  template <class Set>
  void find_flags(const TensorView& matrix, BlockContext& context, const Set& set) const {
    for (std::size_t column = 0; column < books_.size(); ++column) {
      books_[column].encode(matrix, column, context, [&](std::size_t row, double code) {
        if (code >= 0) set(row, column, first_outputs_[column] + static_cast<std::size_t>(code));
      });
    }
  }

  [[nodiscard]] Tensor dense_flags(const TensorView& matrix, BlockContext& context) const {
    const std::size_t width = shape_.outputs.size();
    TensorBuffer<double> flags({matrix.shape()[0], width});
    std::ranges::fill(flags.values(), 0.0);
    find_flags(matrix, context, [&](std::size_t row, std::size_t /*column*/, std::size_t output) {
      flags[(row * width) + output] = 1;
    });
    return std::move(flags).finish();
  }

  [[nodiscard]] SparseBlock sparse_flags(const TensorView& matrix, BlockContext& context) const {
    const std::size_t none = shape_.outputs.size();
    std::vector<std::size_t> outputs(matrix.size(), none);
    find_flags(matrix, context, [&](std::size_t row, std::size_t column, std::size_t output) {
      outputs[(row * books_.size()) + column] = output;
    });
    SparseBuilder flags(shape_.outputs.size(), matrix.shape()[0], matrix.size());
    for (std::size_t first = 0; first < outputs.size(); first += books_.size()) {
      for (const std::size_t output : std::span(outputs).subspan(first, books_.size())) {
        if (output != none) flags.add(output, 1);
      }
      flags.end_row();
    }
    return std::move(flags).finish();
  }

  std::vector<Codebook> books_;
  std::vector<std::size_t> first_outputs_;
};

}  // namespace

StepPointer open_ordinal_encoder(Fields& fields) { return std::make_unique<OrdinalEncoder>(fields); }
StepPointer open_one_hot_encoder(Fields& fields) { return std::make_unique<OneHotEncoder>(fields); }

}  // namespace modelkeep::pipeline
