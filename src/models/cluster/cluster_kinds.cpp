// The clustering kinds: k-means, mean shift and DBSCAN. Each assigns a new row to the cluster of the nearest
// stored point. They differ in which points they store, and in how far away that point may be.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/buffer.h"
#include "kernels/row_math.h"
#include "models/classical/point_index.h"
#include "models/cluster/nearest_screen.h"
#include "models/kinds.h"

namespace modelkeep {
namespace {

using kernels::Neighbor;

constexpr double no_limit = std::numeric_limits<double>::infinity();
constexpr std::int64_t no_cluster = -1;

/// Finds the nearest point of each row of a block, and writes `answer(neighbor)`. Points whose sum (see
/// Metric) exceeds `limit` are ignored; if none is left, the neighbour's index is `Neighbor::none`.
template <class T, class Answer>
void answer_block(const PointIndex& index, const RowBlock& block, double limit, const Answer& answer,
                  T* out) {
  const Scratch<Neighbor> nearest = index.nearest(block, 1, limit);
  for (std::size_t i = 0; i < block.count; ++i) {
    if (std::isinf(nearest[i].sum) && nearest[i].index != Neighbor::none) block.refuse_overflow(i);
    out[i] = answer(nearest[i]);
  }
}

/// The same for a whole batch.
template <class Answer>
Tensor by_nearest(const PointIndex& index, const Block& rows, double limit, const Answer& answer) {
  TensorBuffer<std::invoke_result_t<Answer, Neighbor>> out({rows.rows()});
  for_each_block(rows, index.plan(1, rows), [&](const RowBlock& block) {
    answer_block(index, block, limit, answer, out.data() + block.first);
  });
  return std::move(out).finish();
}

/// Labels each row with the number of its nearest centre.
class Centers {
 public:
  explicit Centers(Fields& fields) : index_(finite_matrix(fields, "centers"), {}) {}

  [[nodiscard]] const PointIndex& index() const { return index_; }
  [[nodiscard]] const StoredMatrix& points() const { return index_.points(); }

  [[nodiscard]] Tensor labels(const Block& rows, double limit) const {
    const BlockPlan plan = index_.plan(1, rows);
    if (limit != no_limit || !(plan.takes_sparse || NearestScreen::suits(index_))) {
      return by_nearest(index_, rows, limit, [](Neighbor center) {
        return center.index == Neighbor::none ? no_cluster : static_cast<std::int64_t>(center.index);
      });
    }
    TensorBuffer<std::int64_t> labels({rows.rows()});
    Screening screening;
    for_each_block(rows, Screening::plan(plan), [&](const RowBlock& block) {
      const Scratch<std::size_t> chosen(block.count);
      screening.choose(block, chosen.data(), screen_, [this](const RowBlock& doubtful, std::size_t* out) {
        answer_block(index_, doubtful, no_limit, [](Neighbor center) { return center.index; }, out);
      });
      std::copy_n(chosen.data(), block.count, labels.data() + block.first);
    });
    return std::move(labels).finish();
  }

 private:
  PointIndex index_;
  NearestScreen screen_{index_};
};

class KMeans : public BlockPredictor {
 public:
  static constexpr std::array learned{"centers"};
  static void check_settings(Fields& /*fields*/) {}

  explicit KMeans(Fields& fields) : centers_(fields) {}

  [[nodiscard]] Signature signature() const override {
    return {.methods = {Method::predict, Method::transform, Method::score},
            .input_width = centers_.points().columns,
            .transformed_width = centers_.points().rows,
            .prediction = {DType::i64},
            .sums_score = true};
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    context.types = CellTypes();
    if (method == Method::predict) return centers_.labels(rows, no_limit);
    if (method == Method::score) return Tensor(std::vector{score(rows)});
    const StoredMatrix& centers = centers_.points();
    const BlockPlan plan{.work = 2 * centers.size(), .takes_sparse = are_mostly_zeros(rows)};
    return map_rows(rows, plan, centers.rows, [&](const RowBlock& block, double* out) {
      if (block.sparse != nullptr) {
        centers_.index().sparse_points().distance_sums(block.sparse->listed(), {}, out);
      } else {
        const auto& packed = packed_.get(
            [&] { return kernels::Points::from_transposed(centers.values, centers.rows, centers.columns); });
        kernels::distance_sums(block, packed, {}, out, centers.rows);
      }
      kernels::square_roots(out, block.count * centers.rows);
    });
  }

 private:
  /// The negated sum of squared distances to the nearest centres, so that higher is better.
  [[nodiscard]] double score(const Block& rows) const {
    const Tensor sums =
        by_nearest(centers_.index(), rows, no_limit, [](Neighbor center) { return center.sum; });
    return -std::accumulate(sums.values<double>().begin(), sums.values<double>().end(), 0.0);
  }

  Centers centers_;
  Lazy<kernels::Points> packed_;
};

class MeanShift : public BlockPredictor {
 public:
  static constexpr std::array learned{"centers"};
  static void check_settings(Fields& fields) { read_limit(fields, false); }

  explicit MeanShift(Fields& fields) : centers_(fields), limit_(read_limit(fields, true)) {}

  [[nodiscard]] Signature signature() const override {
    return {
        .methods = {Method::predict}, .input_width = centers_.points().columns, .prediction = {DType::i64}};
  }

  [[nodiscard]] Block run_any(Method /*method*/, const Block& rows, BlockContext& context) const override {
    context.types = CellTypes();
    return centers_.labels(rows, limit_);
  }

 private:
  /// The squared distance from the nearest centre beyond which a row belongs to no cluster.
  static double read_limit(Fields& fields, bool fitted) {
    const bool cluster_all = fields.flag("cluster_all", true);
    const double bandwidth =
        fields.number("bandwidth", Range::above(0), unless_fitted(fitted && !cluster_all, 1.0));
    return cluster_all ? no_limit : bandwidth * bandwidth;
  }

  Centers centers_;
  double limit_;
};

class Dbscan : public BlockPredictor {
 public:
  static constexpr std::array learned{"core_points", "core_labels"};
  static void check_settings(Fields& fields) {
    Metric::check_settings(fields);
    fields.number("eps", Range::above(0), 1);
  }

  explicit Dbscan(Fields& fields)
      : cores_(point_matrix(fields, "core_points"), Metric(fields, true)),
        labels_(fields.tensor("core_labels", DType::i64, {cores_.points().rows}).values<std::int64_t>()),
        eps_(fields.number("eps", Range::above(0))) {
    for (std::size_t i = 0; i < labels_.size(); ++i) {
      if (labels_[i] < 0) refuse_element(fields, "core_labels", i, "a cluster from 0 on");
    }
  }

  [[nodiscard]] Signature signature() const override {
    const std::size_t features = cores_.points().columns;
    return {.methods = {Method::predict},
            .input_width = features == 0 ? std::nullopt : std::optional(features),
            .prediction = {DType::i64}};
  }

  [[nodiscard]] Block run_any(Method /*method*/, const Block& rows, BlockContext& context) const override {
    context.types = CellTypes();
    const Metric& metric = cores_.metric();
    // A row belongs to a cluster if its distance is at most eps. The search compares sums, which round
    // differently, so it is given a slightly larger limit and the exact test is made on the distance.
    return by_nearest(cores_, rows, metric.sum(eps_ * (1 + 1e-12)), [&](Neighbor core) {
      return core.index != Neighbor::none && metric.distance(core.sum) <= eps_ ? labels_[core.index]
                                                                               : no_cluster;
    });
  }

 private:
  PointIndex cores_;
  std::span<const std::int64_t> labels_;
  double eps_;
};

}  // namespace

std::vector<Kind> cluster_kinds() {
  return {{"kmeans", open_learned<KMeans>},
          {"mean_shift", open_learned<MeanShift>},
          {"dbscan", open_learned<Dbscan>}};
}

}  // namespace modelkeep
