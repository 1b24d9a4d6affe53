// Naive Bayes takes the features to be independent within each class. A class's score, the logarithm of its
// joint probability with the row, is therefore a constant plus one term for each feature. The two classes
// below work out the sum of those terms, each for one sort of feature.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/buffer.h"
#include "core/numbers.h"
#include "core/text.h"
#include "kernels/activations.h"
#include "modelkeep/error.h"
#include "models/block.h"
#include "models/classical/class_rules.h"
#include "models/classical/linear_map.h"
#include "models/kinds.h"

namespace modelkeep {
namespace {

/// Reads logarithms of probabilities. A probability may be 0, so these may be minus infinity.
std::span<const double> read_logarithms(Fields& fields, std::string_view name, const Shape& shape) {
  const auto values = fields.tensor(name, DType::f64, shape).values<double>();
  const auto bad = std::ranges::find_if(values, [](double value) { return !(value < infinity); });
  if (bad != values.end()) refuse_element(fields, name, bad - values.begin(), "a number or minus infinity");
  return values;
}

class FeatureTerms {
 public:
  FeatureTerms() = default;
  FeatureTerms(const FeatureTerms&) = delete;
  FeatureTerms& operator=(const FeatureTerms&) = delete;
  virtual ~FeatureTerms() = default;

  [[nodiscard]] virtual std::size_t features() const = 0;
  [[nodiscard]] virtual BlockPlan plan() const = 0;
  /// Writes a sum for each row and class. `dtype` is the one that the rows came in.
  virtual void add_up(const RowBlock& block, DType dtype, double* out) const = 0;
};

/// Each feature is a count, or with a threshold a flag, and its term is that times a weight.
class CountTerms final : public FeatureTerms {
 public:
  CountTerms(Fields& fields, std::size_t classes)
      : map_(finite_matrix(fields, "log_weights", any_extent, classes),
             LinearMap::WeightOrder::row_per_input) {
    if (!fields.has("threshold")) return;
    threshold_ = fields.number("threshold", Range::at_least(0));
    follows_rows_ = read_precision(fields) == Precision::rows;
  }

  [[nodiscard]] std::size_t features() const override { return map_.inputs(); }
  [[nodiscard]] BlockPlan plan() const override {
    BlockPlan plan = map_.plan();
    if (threshold_) plan.takes_float32 = false;
    return plan;
  }

  void add_up(const RowBlock& block, DType dtype, double* out) const override {
    if (threshold_) {
      add_up_flags(block, follows_rows_ ? rounded(*threshold_, dtype) : *threshold_, out);
    } else {
      map_.apply(block, out);
    }
    block.require_finite(out, map_.outputs());
  }

 private:
  void add_up_flags(RowBlock block, double threshold, double* out) const {
    const std::span<const double> values = block.sparse != nullptr
                                               ? block.sparse->values()
                                               : std::span(block.values, block.count * block.stride);
    TensorBuffer<double> flags({values.size()});
    std::ranges::transform(values, flags.data(), [=](double value) { return value > threshold ? 1.0 : 0.0; });
    if (block.sparse == nullptr) {
      block.values = flags.data();
      return map_.apply(block, out);
    }
    const SparseBlock sparse = block.sparse->with_values(std::move(flags).finish());
    block.sparse = &sparse;
    map_.apply(block, out);
  }

  LinearMap map_;
  std::optional<double> threshold_;
  bool follows_rows_ = false;
};

/// Each feature is the number of a category, and each category has a term. A row becomes a sparse one with a
/// 1 for each of its categories, so that a matrix product adds the terms up.
class CategoryTerms final : public FeatureTerms {
 public:
  CategoryTerms(Fields& fields, std::size_t classes)
      : map_(read_terms(fields, classes), LinearMap::WeightOrder::row_per_input) {
    const std::size_t features = fields.tensor("category_counts", DType::i64, {any_extent}).size();
    if (features == 0) fields.refuse("category_counts", "a count for each of one or more features");
    firsts_ = group_offsets(fields, "category_counts", features, 1, map_.inputs());
  }

  [[nodiscard]] std::size_t features() const override { return firsts_.size() - 1; }
  [[nodiscard]] BlockPlan plan() const override {
    return {.work = features() * (16 + map_.outputs()), .scratch = 2 * features()};
  }

  void add_up(const RowBlock& block, DType /*dtype*/, double* out) const override {
    const std::size_t width = features();
    std::vector<std::size_t> starts(block.count + 1);
    TensorBuffer<std::uint32_t> columns({block.count * width});
    Tensor ones(std::vector(block.count * width, 1.0));
    for (std::size_t row = 0, entry = 0; row < block.count; starts[++row] = entry) {
      for (std::size_t feature = 0; feature < width; ++feature, ++entry) {
        const double cell = block.values[entry];
        const auto count = static_cast<std::int64_t>(firsts_[feature + 1] - firsts_[feature]);
        if (cell <= -1 || cell >= static_cast<double>(count))
          refuse_category(cell, count, block.first + row, feature);
        // A fraction is cut off, as in the source.
        columns[entry] = static_cast<std::uint32_t>(firsts_[feature] + static_cast<std::int64_t>(cell));
      }
    }
    const SparseBlock flags(map_.inputs(), std::move(starts), std::move(columns).finish(), std::move(ones));
    RowBlock flagged = block;
    flagged.sparse = &flags;
    map_.apply(flagged, out);
  }

 private:
  static StoredMatrix read_terms(Fields& fields, std::size_t classes) {
    const std::span<const double> terms = read_logarithms(fields, "log_weights", {any_extent, classes});
    if (terms.size() / classes > max_features) fields.fail("log_weights", "too many categories");
    return {terms.data(), terms.size() / classes, classes};
  }

  [[noreturn]] static void refuse_category(double cell, std::int64_t count, std::size_t row,
                                           std::size_t feature) {
    throw InvalidCell(
        expected_found(fmt::format("a category from 0 to {}", count - 1), fmt::format("{}", cell)), row,
        feature);
  }

  LinearMap map_;
  /// For each feature, the position of its first category among those of all. Their number comes last.
  std::vector<std::size_t> firsts_;
};

std::unique_ptr<const FeatureTerms> open_terms(Fields& fields, std::size_t classes) {
  if (fields.choice("features", {"counts", "categories"}) == 0)
    return std::make_unique<CountTerms>(fields, classes);
  return std::make_unique<CategoryTerms>(fields, classes);
}

class NaiveBayes final : public BlockPredictor {
 public:
  explicit NaiveBayes(Fields& fields)
      : rule_(fields),
        intercepts_(read_logarithms(fields, "intercepts", {rule_.labels().size()})),
        terms_(open_terms(fields, intercepts_.size())) {
    if (rule_.labels().output_axis()) fields.fail("class_counts", "this kind has a single output");
  }

  [[nodiscard]] Signature signature() const override { return rule_.signature(terms_->features()); }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    const DType dtype = std::exchange(context.types, CellTypes()).joined();
    // The highest score wins, even if its probability rounds to that of another class.
    return rule_.run(method, rows, terms_->plan(), [&](const RowBlock& block, double* out) {
      terms_->add_up(block, dtype, out);
      add_intercepts(block, out);
      if (method == Method::predict_proba) kernels::softmax_rows(out, block.count, intercepts_.size());
    });
  }

 private:
  void add_intercepts(const RowBlock& block, double* scores) const {
    for (std::size_t row = 0; row < block.count; ++row) {
      double highest = -infinity;
      for (const double intercept : intercepts_) highest = std::max(highest, *scores++ += intercept);
      if (!std::isfinite(highest))
        throw InvalidCell("every class has the probability 0 for this row", block.first + row, 0);
    }
  }

  VoteRule rule_;
  std::span<const double> intercepts_;
  std::unique_ptr<const FeatureTerms> terms_;
};

}  // namespace

std::vector<Kind> bayes_kinds() { return {{"naive_bayes", open_as<NaiveBayes>}}; }

}  // namespace modelkeep
