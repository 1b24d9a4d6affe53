// The nearest-neighbour classifier and regressor. Both find each row's k nearest training points and add up
// something for each of them: a vote for its class, or its target values.

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <utility>

#include "models/classical/class_rules.h"
#include "models/classical/point_index.h"
#include "models/kinds.h"
#include "models/neighbors/local_outlier_factor.h"

namespace modelkeep {
namespace {

struct Settings {
  Settings(Fields& fields, bool fitted)
      : metric(fields, fitted),
        neighbors(fields.count("neighbors", 1, any_extent, unless_fitted<std::size_t>(fitted, 1))),
        by_distance(fields.choice("weighting", {"uniform", "distance"}, 0) == 1) {}

  /// Validates the settings of an unfitted model.
  static void check_settings(Fields& fields) { [[maybe_unused]] const Settings checked(fields, false); }

  Metric metric;
  std::size_t neighbors;
  bool by_distance;
};

/// Weighted sums over each row's nearest points.
class Neighborhood {
 public:
  explicit Neighborhood(Fields& fields)
      : settings_(fields, true),
        index_(finite_matrix(fields, "points"), settings_.metric),
        k_(std::min(settings_.neighbors, points())) {}

  [[nodiscard]] std::size_t points() const { return index_.points().rows; }
  [[nodiscard]] std::size_t features() const { return index_.points().columns; }
  [[nodiscard]] BlockPlan plan(const Block& rows) const { return index_.plan(k_, rows); }

  /// `add(point, weight, sums)` adds one neighbour to a row's `width` sums.
  template <class Add>
  void sum(const RowBlock& block, std::size_t width, bool average, double* out, const Add& add) const {
    const Scratch<kernels::Neighbor> found = index_.nearest(block, k_);
    std::fill_n(out, block.count * width, 0);
    for (std::size_t i = 0; i < block.count; ++i, out += width) {
      const std::span nearest(&found[i * k_], k_);
      if (std::isinf(nearest.back().sum)) block.refuse_overflow(i);
      // A row that lies on a training point would give it infinite weight, so only such points count.
      const bool on_a_point = std::isinf(weight_of(nearest.front()));
      double total = 0;
      for (const kernels::Neighbor& neighbor : nearest) {
        double weight = weight_of(neighbor);
        if (on_a_point) weight = std::isinf(weight) ? 1 : 0;
        add(neighbor.index, weight, out);
        total += weight;
      }
      for (std::size_t j = 0; j < width && average; ++j) out[j] /= total;
    }
  }

 private:
  [[nodiscard]] double weight_of(const kernels::Neighbor& neighbor) const {
    return settings_.by_distance ? 1 / settings_.metric.distance(neighbor.sum) : 1;
  }

  Settings settings_;
  PointIndex index_;
  std::size_t k_;
};

class KnnClassifier : public BlockPredictor {
 public:
  static constexpr std::array learned{"points", "labels", "classes", "untyped_classes", "class_counts"};
  static void check_settings(Fields& fields) {
    Settings::check_settings(fields);
    VoteRule::check_settings(fields);
  }

  explicit KnnClassifier(Fields& fields)
      : neighborhood_(fields),
        untyped_(fields.has("untyped_classes")),
        rule_(fields, untyped_ ? "untyped_classes" : "classes") {
    if (untyped_ && fields.has("classes"))
      fields.fail("untyped_classes", "cannot be given as well as classes");
    const ClassLabels& classes = rule_.labels();
    labels_ =
        fields.tensor("labels", DType::i64, with_output_axis(neighborhood_.points(), classes.output_axis()))
            .values<std::int64_t>();
    for (std::size_t output = 0; output < classes.outputs(); ++output) {
      const std::size_t count = classes.offset(output + 1) - classes.offset(output);
      for (std::size_t i = output; i < labels_.size(); i += classes.outputs()) {
        if (labels_[i] >= 0 && std::cmp_less(labels_[i], count)) continue;
        refuse_element(fields, "labels", i, fmt::format("a class from 0 to {}", count - 1));
      }
    }
  }

  [[nodiscard]] Signature signature() const override {
    if (!untyped_) return rule_.signature(neighborhood_.features());
    return {.input_width = neighborhood_.features(),
            .cannot_run =
                "the model's file does not say what type its labels are; give one, such as KNN:i32 or "
                "KNN:usize, with the `type` option (--as KNN:TYPE in the command)"};
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    context.types = CellTypes();
    const ClassLabels& classes = rule_.labels();
    const auto vote = [&](std::size_t point, double weight, double* votes) {
      for (std::size_t output = 0; output < classes.outputs(); ++output) {
        votes[classes.offset(output) +
              static_cast<std::size_t>(labels_[point * classes.outputs() + output])] += weight;
      }
    };
    return rule_.run(method, rows, neighborhood_.plan(rows), [&](const RowBlock& block, double* out) {
      neighborhood_.sum(block, classes.size(), method == Method::predict_proba, out, vote);
    });
  }

 private:
  Neighborhood neighborhood_;
  /// Whether the labels are raw codes from a file that did not say what they mean. Such a model cannot run.
  bool untyped_;
  VoteRule rule_;
  std::span<const std::int64_t> labels_;
};

class KnnRegressor : public BlockPredictor {
 public:
  static constexpr std::array learned{"points", "values"};
  static void check_settings(Fields& fields) { Settings::check_settings(fields); }

  explicit KnnRegressor(Fields& fields)
      : neighborhood_(fields),
        outputs_(output_axis(fields, "values")),
        values_(finite_tensor(fields, "values", with_output_axis(neighborhood_.points(), outputs_))
                    .values<double>()) {}

  [[nodiscard]] Signature signature() const override {
    return {.methods = {Method::predict, Method::score},
            .input_width = neighborhood_.features(),
            .prediction = {.width = outputs_.value_or(1)}};
  }

  [[nodiscard]] Block run_any(Method /*method*/, const Block& rows, BlockContext& context) const override {
    context.types = CellTypes();
    const std::size_t width = outputs_.value_or(1);
    const auto add = [&](std::size_t point, double weight, double* sums) {
      for (std::size_t j = 0; j < width; ++j) sums[j] += weight * values_[point * width + j];
    };
    return map_rows(rows, neighborhood_.plan(rows), outputs_, [&](const RowBlock& block, double* out) {
      neighborhood_.sum(block, width, true, out, add);
    });
  }

 private:
  Neighborhood neighborhood_;
  std::optional<std::size_t> outputs_;
  std::span<const double> values_;
};

}  // namespace

std::vector<Kind> neighbors_kinds() {
  return {{"knn_classifier", open_learned<KnnClassifier>},
          {"knn_regressor", open_learned<KnnRegressor>},
          {"local_outlier_factor", open_local_outlier_factor}};
}

}  // namespace modelkeep
