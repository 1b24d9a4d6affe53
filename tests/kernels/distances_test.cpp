#include "kernels/distances.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "core/numbers.h"
#include "core/work_scope.h"
#include "every_target.h"
#include "kernels/kd_tree.h"
#include "modelkeep/error.h"

namespace modelkeep::kernels {
namespace {

using testing::on_every_target;

/// Small whole numbers: sums are exact and ties are everywhere.
std::vector<double> grid_values(std::size_t count, unsigned seed) {
  std::mt19937 engine(seed);
  std::vector<double> values(count);
  for (double& value : values) value = static_cast<double>(engine() % 7) - 3;
  return values;
}

double plain_sum(const double* a, const double* b, std::size_t features, double power) {
  double sum = 0;
  for (std::size_t k = 0; k < features; ++k) {
    const double difference = std::abs(a[k] - b[k]);
    sum = std::isinf(power) ? std::max(sum, difference) : sum + std::pow(difference, power);
  }
  return sum;
}

struct Problem {
  std::size_t count;
  std::size_t features;
  Norm norm;
  std::size_t row_count = 7;
  std::vector<double> values = grid_values(count * features, 1);
  std::vector<double> row_values = grid_values(row_count * features, 2);
  Points points = Points::from_transposed(values.data(), count, features);

  [[nodiscard]] StridedRows<double> rows() const { return {row_values.data(), row_count, features}; }

  [[nodiscard]] double sum(std::size_t row, std::size_t point) const {
    return plain_sum(&row_values[row * features], &values[point * features], features, norm.power);
  }

  [[nodiscard]] std::vector<Neighbor> nearest(std::size_t k, double limit) const {
    std::vector<Neighbor> result;
    for (std::size_t row = 0; row < row_count; ++row) {
      std::vector<Neighbor> all(k, {.sum = limit});
      for (std::size_t point = 0; point < count; ++point) all.push_back({sum(row, point), point});
      std::sort(all.begin(), all.end());
      result.insert(result.end(), all.begin(), all.begin() + static_cast<std::ptrdiff_t>(k));
    }
    return result;
  }
};

template <class Body>
void for_every_problem(std::initializer_list<std::size_t> feature_counts, Body body) {
  for (const std::size_t count : {1U, 9U, 33U, 700U}) {
    for (const std::size_t features : feature_counts) {
      for (const double power : {1.0, 2.0, 2.5, 3.0, infinity}) {
        SCOPED_TRACE(::testing::Message() << count << " x " << features << ", power " << power);
        body(Problem{count, features, {power}});
      }
    }
  }
}

TEST(Distances, SumsMatchThePlainFormulaAndStayInsideTheirRows) {
  for_every_problem({1, 8, 19}, [](const Problem& problem) {
    const std::size_t stride = problem.count + 1;
    std::vector<double> expected(problem.row_count * stride, -1);
    for (std::size_t i = 0; i < problem.row_count; ++i) {
      for (std::size_t j = 0; j < problem.count; ++j) expected[i * stride + j] = problem.sum(i, j);
    }
    on_every_target([&] {
      std::vector<double> sums(expected.size(), -1);
      distance_sums(problem.rows(), problem.points, problem.norm, sums.data(), stride);
      EXPECT_EQ(sums, expected);
    });
  });
}

TEST(Distances, ScanAndTreeFindTheNearestWithTiesToTheLowerIndex) {
  for_every_problem({1, 3, 8, 19}, [](const Problem& problem) {
    for (const auto& [k, limit] : {std::pair{1UL, infinity}, {1, 2}, {5, infinity}, {12, 3}}) {
      const std::vector<Neighbor> expected = problem.nearest(k, limit);
      on_every_target([&, k = k, limit = limit] {
        std::vector<Neighbor> found(expected.size());
        scan_nearest(problem.rows(), problem.points, problem.norm, k, limit, found.data());
        EXPECT_EQ(found, expected);
        if (problem.features > KdTree::max_features) return;
        found.assign(expected.size(), {});
        KdTree(problem.values.data(), problem.count, problem.features)
            .nearest(problem.rows(), problem.norm, k, limit, found.data());
        EXPECT_EQ(found, expected);
      });
    }
  });
}

TEST(Distances, MirroredPointsTieWhenFeaturesAreFew) {
  const std::vector<double> origin{0, 0};
  on_every_target([&] {
    for (int tenths = 1; tenths < 50; ++tenths) {
      const std::vector<double> values{0.1 * tenths, 0.7, 0.7, 0.1 * tenths};
      std::vector<double> sums(2);
      distance_sums({origin.data(), 1, 2}, Points::from_transposed(values.data(), 2, 2), {}, sums.data(), 2);
      EXPECT_EQ(sums[0], sums[1]) << tenths;
    }
  });
}

TEST(Distances, OverflowingSumsStillNameRealPoints) {
  const std::vector<double> values(100, -1e300);
  const double row = 1e300;
  on_every_target([&] {
    for (const std::size_t k : {1U, 2U}) {
      std::vector<Neighbor> found(k);
      scan_nearest({&row, 1, 1}, Points::from_transposed(values.data(), 100, 1), {}, k, infinity,
                   found.data());
      EXPECT_EQ(found.back(), (Neighbor{infinity, k - 1}));
      KdTree(values.data(), 100, 1).nearest({&row, 1, 1}, {}, k, infinity, found.data());
      EXPECT_EQ(found.back(), (Neighbor{infinity, k - 1}));
    }
  });
}

TEST(Distances, BuildingALargeTreeCanBeCancelled) {
  const std::vector<double> values = grid_values(100'000, 1);
  const WorkOptions options{.should_stop = [] { return true; }};
  const WorkScope scope(options);
  EXPECT_THROW(KdTree(values.data(), values.size(), 1), Cancelled);
}

}  // namespace
}  // namespace modelkeep::kernels
