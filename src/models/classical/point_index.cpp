#include "models/classical/point_index.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "core/numbers.h"
#include "kernels/row_math.h"

namespace modelkeep {
namespace {

// The cosine distance between two vectors is half the squared Euclidean distance between their unit vectors,
// so cosine searches reuse the Euclidean ones. A vector of zeros has no direction, and by convention is at
// distance 1 from every vector, even another of zeros. To get that, two axes are appended: a zero point
// becomes the unit vector along the first, and a zero input row the unit vector along the second.
constexpr std::size_t extra_axes = 2;

// The cost of one call of pow(), in multiplications.
constexpr std::size_t work_of_a_power = 512;

std::vector<double> unit_vectors(StoredMatrix vectors, std::size_t zero_axis) {
  const std::size_t width = vectors.columns + extra_axes;
  std::vector<double> units(vectors.rows * width);
  for (std::size_t i = 0; i < vectors.rows; ++i) {
    double* const unit = &units[i * width];
    const double largest = kernels::row_norm(vectors.row(i), vectors.columns, infinity);
    if (largest == 0) {
      unit[vectors.columns + zero_axis] = 1;
      continue;
    }
    // Dividing by the largest value first keeps the squares in the length from overflowing.
    kernels::divide(vectors.row(i), vectors.columns, largest, unit);
    kernels::divide(unit, vectors.columns, kernels::row_norm(unit, vectors.columns, 2), unit);
  }
  return units;
}

/// The same unit vectors as `unit_vectors` gives for these rows, to the last bit.
SparseBlock sparse_unit_vectors(const SparseBlock& rows) {
  constexpr std::size_t most_lanes = kernels::Points::panel_width;
  SparseBuilder units(rows.width() + extra_axes, rows.rows(), rows.values().size());
  std::vector<double> shortened;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < rows.rows(); ++i) {
    // A length is summed in SIMD lanes, so zeros are left out only in runs that keep each value in its lane.
    const SparseRow row = rows.row(i);
    shortened.clear();
    places.clear();
    for (std::size_t entry = 0; entry < row.size(); ++entry) {
      shortened.resize(shortened.size() + (row.columns[entry] - shortened.size()) % most_lanes);
      places.push_back(shortened.size());
      shortened.push_back(row.values[entry]);
    }
    const std::vector<double> unit = unit_vectors({shortened.data(), 1, shortened.size()}, 1);
    for (std::size_t entry = 0; entry < row.size(); ++entry)
      units.add(row.columns[entry], unit[places[entry]]);
    if (unit.back() != 0) units.add(rows.width() + 1, unit.back());
    units.end_row();
  }
  return std::move(units).finish();
}

}  // namespace

Metric::Metric(Fields& fields, bool fitted) {
  enum class Name : std::uint8_t { euclidean, manhattan, chebyshev, minkowski, cosine };
  const auto name = static_cast<Name>(
      fields.choice("metric", {"euclidean", "manhattan", "chebyshev", "minkowski", "cosine"}, 0));
  const double power =
      fields.number("power", Range::at_least(1), unless_fitted(fitted && name == Name::minkowski, 2.0));
  switch (name) {
    case Name::manhattan: norm.power = 1; break;
    case Name::chebyshev: norm.power = infinity; break;
    case Name::minkowski: norm.power = power; break;
    case Name::euclidean:
    case Name::cosine: norm.power = 2; break;
  }
  cosine = name == Name::cosine;
}

bool PointIndex::wants_tree() const {
  // Each further feature about doubles the leaves that a search must visit, so a tree beats a scan only if
  // the number of points grows likewise.
  const std::size_t features = points_.columns + (metric_.cosine ? extra_axes : 0);
  return features <= kernels::KdTree::max_features && points_.rows > std::max(256U, 32U << features);
}

BlockPlan PointIndex::plan(std::size_t k, const Block& rows) const {
  const std::size_t visited = wants_tree() ? std::min(points_.rows, 1024 + 64 * k) : points_.rows;
  const double power = metric_.norm.power;
  const std::size_t per_value = power == 1 || power == 2 || power == infinity ? 2 : work_of_a_power;
  if (are_mostly_zeros(rows) && rows.width() == points_.columns)
    return {.scratch = 2 * k, .takes_sparse = true, .work_per_entry = per_value * (points_.rows + 64 * k)};
  return {.work = per_value * visited * points_.columns, .scratch = 2 * k};
}

template <class Make>
auto PointIndex::from_searched_points(const Make& make) const {
  if (!metric_.cosine) return make(points_);
  const std::vector<double> units = unit_vectors(points_, 0);
  return make({units.data(), points_.rows, points_.columns + extra_axes});
}

const kernels::SparsePoints& PointIndex::sparse_points() const {
  return sparse_points_.get([this] {
    return from_searched_points([](StoredMatrix points) {
      return kernels::SparsePoints(points.values, points.rows, points.columns);
    });
  });
}

Scratch<kernels::Neighbor> PointIndex::nearest(const RowBlock& block, std::size_t k, double limit) const {
  Scratch<kernels::Neighbor> found(block.count * k);
  if (block.sparse != nullptr) {
    const SparseBlock rows = metric_.cosine ? sparse_unit_vectors(*block.sparse) : *block.sparse;
    sparse_points().nearest(rows.listed(), metric_.norm, k, limit, found.data());
    return found;
  }
  kernels::StridedRows<double> rows = block;
  std::vector<double> units;
  if (metric_.cosine) {
    units = unit_vectors({block.values, block.count, block.stride}, 1);
    rows = {units.data(), block.count, block.stride + extra_axes};
  }
  const Searcher& searcher = searcher_.get([this] {
    return from_searched_points([this](StoredMatrix points) -> Searcher {
      if (wants_tree()) return kernels::KdTree(points.values, points.rows, points.columns);
      return kernels::Points::from_transposed(points.values, points.rows, points.columns);
    });
  });
  if (const auto* tree = std::get_if<kernels::KdTree>(&searcher)) {
    tree->nearest(rows, metric_.norm, k, limit, found.data());
  } else {
    kernels::scan_nearest(rows, std::get<kernels::Points>(searcher), metric_.norm, k, limit, found.data());
  }
  return found;
}

}  // namespace modelkeep
