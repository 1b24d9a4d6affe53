// The two steps for text. A text_vectorizer cuts each document into terms (analyzer.h), finds each term's
// column in a vocabulary or by its hash, counts them (term_counts.h) and weights the counts (weighting.h).
// term_weights does only the last of these, to counts from anywhere. Both give sparse rows.

#include "models/text/text_steps.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/numbers.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "models/text/analyzer.h"
#include "models/text/murmur_hash.h"
#include "models/text/weighting.h"

namespace modelkeep::text {
namespace {

/// Gives each term its column.
class TermColumns {
 public:
  explicit TermColumns(Fields& fields) {
    if (fields.has("hash")) {
      (void)fields.choice("hash", {"murmur3_32"});
      width_ = static_cast<std::uint32_t>(fields.count("width", 1, pipeline::max_width));
      is_signed_ = fields.flag("signed", false);
      return;
    }
    width_ = static_cast<std::uint32_t>(vocabulary_.emplace(index_terms(fields, "vocabulary")).size());
    if (width_ == 0) fields.refuse("vocabulary", "at least one term");
  }

  [[nodiscard]] std::size_t width() const { return width_; }

  void count(std::span<const std::string_view> terms, TermCounts& counts) const {
    if (vocabulary_) return vocabulary_->find_each(terms, [&](std::uint32_t column) { counts.add(column); });
    for (const std::string_view term : terms) {
      const std::int64_t hash = murmur_hash(term);
      counts.add(static_cast<std::uint32_t>(std::abs(hash)) % width_, is_signed_ && hash < 0);
    }
  }

 private:
  std::optional<TextIndex> vocabulary_;
  std::uint32_t width_;
  bool is_signed_ = false;
};

class TextVectorizer final : public pipeline::BlockStep {
 public:
  explicit TextVectorizer(Fields& fields)
      : analyzer_(fields),
        columns_(fields),
        weighting_(fields, columns_.width()),
        binary_(fields.flag("binary", false)),
        max_count_(fields.has("max_count") ? static_cast<double>(fields.count("max_count", 1)) : infinity),
        dtype_(fields.choice("dtype", {"float64", "float32"}, 0) == 0 ? DType::f64 : DType::f32) {
    shape_.inputs = {1, ColumnType::text};
    shape_.outputs = {columns_.width(), ColumnType::number};
  }

  [[nodiscard]] Block run_any(Method /*method*/, const Block& rows, BlockContext& context) const override {
    const Tensor matrix = pipeline::as_f64(rows);
    const auto cells = matrix.values<double>();
    SparseBuilder out(columns_.width(), cells.size(), 16 * cells.size());
    Analyzer::Workspace workspace;
    TermCounts counts(columns_.width());
    TermRow row;
    for (std::size_t number = 0; number < cells.size(); ++number) {
      if (std::isnan(cells[number]))
        throw InvalidCell(expected_found("a document", "a missing value"), number, 0);
      try {
        analyzer_.for_each_term(
            context.text(cells[number]), workspace,
            [&](std::span<const std::string_view> terms) { columns_.count(terms, counts); });
        counts.finish(row);
        limit_counts(row);
        weighting_.add_row(row, dtype_, number, out);
      } catch (const InvalidInput& error) {
        throw InvalidCell(error.problem(), number, 0);
      }
      // One document can take long, if it is large or the pattern backtracks.
      if (number % 16 == 15) check_cancelled();
    }
    context.types = CellTypes(dtype_, Container::sparse_matrix);
    return std::move(out).finish();
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t /*output*/) const override { return 0; }

  void visit_known_text(pipeline::KnownTextVisitor visit) const override { visit(0, {.is_document = true}); }

 private:
  void limit_counts(TermRow& row) const {
    if (binary_) std::ranges::fill(row.values, 1.0);
    for (const double count : row.values) {
      if (std::abs(count) <= max_count_) continue;
      throw InvalidInput(fmt::format("a term occurs {} times, but the model was trained to count only to {}",
                                     std::abs(count), max_count_));
    }
  }

  Analyzer analyzer_;
  TermColumns columns_;
  Weighting weighting_;
  bool binary_;
  double max_count_;
  DType dtype_;
};

class TermWeights final : public pipeline::BlockStep {
 public:
  explicit TermWeights(Fields& fields)
      : width_(fields.count("feature_count", 1, pipeline::max_width)),
        weighting_(fields, width_),
        follows_rows_(read_precision(fields) == Precision::rows) {
    shape_.inputs = {width_, ColumnType::number};
    shape_.outputs = shape_.inputs;
  }

  [[nodiscard]] Block run_any(Method /*method*/, const Block& rows, BlockContext& context) const override {
    const DType dtype = follows_rows_ && context.types.joined() == DType::f32 ? DType::f32 : DType::f64;
    const bool keeps_zeros = context.types.is_sparse();
    const SparseBlock counts = rows.to_sparse();
    SparseBuilder out(width_, counts.rows(), counts.values().size());
    TermRow row;
    for (std::size_t number = 0; number < counts.rows(); ++number) {
      const SparseRow given = counts.row(number);
      row.columns.clear();
      row.values.clear();
      for (std::size_t i = 0; i < given.size(); ++i) {
        if (given.values[i] == 0 && !keeps_zeros) continue;
        row.columns.push_back(given.columns[i]);
        row.values.push_back(given.values[i]);
      }
      weighting_.add_row(row, dtype, number, out);
    }
    context.types = CellTypes(dtype, Container::sparse_matrix);
    return std::move(out).finish();
  }

  [[nodiscard]] std::optional<std::size_t> source_of(std::size_t output) const override { return output; }

 private:
  std::size_t width_;
  Weighting weighting_;
  bool follows_rows_;
};

}  // namespace

pipeline::StepPointer open_text_vectorizer(Fields& fields) {
  return std::make_unique<TextVectorizer>(fields);
}
pipeline::StepPointer open_term_weights(Fields& fields) { return std::make_unique<TermWeights>(fields); }

}  // namespace modelkeep::text
