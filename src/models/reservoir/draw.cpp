#include "models/reservoir/draw.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "core/buffer.h"
#include "core/work_scope.h"
#include "modelkeep/error.h"
#include "models/reservoir/eigenvalues.h"

namespace modelkeep::reservoir {
namespace {

constexpr std::size_t max_neurons = std::size_t{1} << 24U;
constexpr std::size_t max_connections = std::size_t{1} << 28U;
constexpr double negligible_radius = 1e-9;

/// Random numbers that are the same with every standard library. The C++ standard fixes the output of MT19937
/// but not of its distributions, so these reproduce the ones in libstdc++.
class Draws {
 public:
  /// Stream 0 gives the connections and the bias, 1 the input weights, and 2 the start of the power
  /// iteration.
  Draws(const Record& layer, std::uint32_t stream)
      : generator_(static_cast<std::uint32_t>(layer.at("seed").unsigned_integer() + stream)) {}

  /// Uniform in [-1, 1).
  double real() {
    const auto low = static_cast<double>(generator_());
    const auto high = static_cast<double>(generator_());
    return (2 * std::min((low + (high * 0x1p32)) * 0x1p-64, std::nextafter(1.0, 0.0))) - 1;
  }

  std::int32_t index_below(std::uint64_t count) {
    constexpr std::uint64_t words = std::uint64_t{1} << 32U;
    std::uint64_t product = generator_() * count;
    while (product % words < words % count) product = generator_() * count;
    return static_cast<std::int32_t>(product / words);
  }

 private:
  std::mt19937 generator_;
};

struct Connection {
  double value;
  std::int32_t target;
  std::int32_t source;
};

/// A sparse matrix in which group g has the entries from offsets[g] up to offsets[g + 1].
struct Compressed {
  std::vector<std::int32_t> offsets;
  std::vector<std::int32_t> indices;
  std::vector<double> values;
};

/// For a loop of cheap iterations, where a check in each would cost more than the work.
void check_cancelled_now_and_then(std::size_t iteration) {
  if (iteration % 65'536 == 0) check_cancelled();
}

/// Groups the connections by their `major` neuron, and sorts each group by the `minor` one. If a pair of
/// neurons was drawn more than once, its values are added in the order in which they were drawn.
Compressed compress(const std::vector<Connection>& connections, std::size_t neurons,
                    std::int32_t Connection::* major, std::int32_t Connection::* minor) {
  // A counting sort forms the groups. Unlike one sort of everything, it can be cancelled half way.
  const auto group_of = [&](std::size_t i) { return static_cast<std::size_t>(connections[i].*major); };
  std::vector<std::size_t> starts(neurons + 1);
  for (std::size_t i = 0; i < connections.size(); ++i) {
    check_cancelled_now_and_then(i);
    ++starts[group_of(i) + 1];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  const auto memory = allocate(connections.size() * sizeof(Connection));
  const std::span grouped(reinterpret_cast<Connection*>(memory.get()), connections.size());
  std::vector<std::size_t> next_free = starts;
  for (std::size_t i = 0; i < connections.size(); ++i) {
    check_cancelled_now_and_then(i);
    grouped[next_free[group_of(i)]++] = connections[i];
  }

  Compressed result = {{0}, {}, {}};
  result.indices.reserve(connections.size());
  result.values.reserve(connections.size());
  for (std::size_t neuron = 0; neuron < neurons; ++neuron) {
    check_cancelled();
    const auto group = grouped.subspan(starts[neuron], starts[neuron + 1] - starts[neuron]);
    std::ranges::stable_sort(group, {}, minor);
    for (std::size_t i = 0; i < group.size(); ++i) {
      if (i > 0 && group[i].*minor == group[i - 1].*minor) {
        result.values.back() += group[i].value;
      } else {
        result.indices.push_back(group[i].*minor);
        result.values.push_back(group[i].value);
      }
    }
    result.offsets.push_back(static_cast<std::int32_t>(result.values.size()));
  }
  return result;
}

/// Scales the vector to length 1, and returns the length that it had.
double normalize(std::vector<double>& vector) {
  const double length = std::sqrt(std::inner_product(vector.begin(), vector.end(), vector.begin(), 0.0));
  for (double& value : vector) value /= length;
  return length;
}

/// Estimates the spectral radius as the mean factor by which repeated products make a vector grow. The mean
/// settles even when the largest eigenvalues are a complex pair, for which the factor itself oscillates. It
/// uses plain loops, since SIMD kernels would round differently from one CPU to another.
double radius_by_iteration(const Compressed& rows, Draws draws) {
  constexpr int iterations = 1000;
  constexpr int averaged = 500;
  std::vector<double> vector(rows.offsets.size() - 1);
  std::vector<double> product(vector.size());
  std::ranges::generate(vector, [&] { return draws.real(); });
  normalize(vector);
  double log_growth = 0;
  for (int iteration = 0; iteration < iterations; ++iteration) {
    for (std::size_t row = 0, entry = 0; row < product.size(); ++row) {
      if (row % 1024 == 0) check_cancelled();
      double sum = 0;
      for (; entry < static_cast<std::size_t>(rows.offsets[row + 1]); ++entry) {
        sum += rows.values[entry] * vector[static_cast<std::size_t>(rows.indices[entry])];
      }
      product[row] = sum;
    }
    vector.swap(product);
    const double growth = normalize(vector);
    if (growth < negligible_radius) return 0;
    if (iteration >= iterations - averaged) log_growth += std::log(growth);
  }
  return std::exp(log_growth / averaged);
}

double radius_by_eigenvalues(const std::vector<Connection>& connections, std::size_t neurons) {
  Matrix dense = Matrix::square(neurons, "the dense spectral_radius_method");
  for (std::size_t i = 0; i < connections.size(); ++i) {
    check_cancelled_now_and_then(i);
    const Connection& connection = connections[i];
    dense.row(static_cast<std::size_t>(connection.target))[connection.source] += connection.value;
  }
  return largest_eigenvalue_modulus(std::move(dense));
}

double radius_of(const std::vector<Connection>& connections, std::size_t neurons, const Record& layer) {
  if (layer.at("spectral_radius_method").text() == "dense")
    return radius_by_eigenvalues(connections, neurons);
  return radius_by_iteration(compress(connections, neurons, &Connection::source, &Connection::target),
                             Draws(layer, 2));
}

std::vector<Connection> draw_connections(const Record& layer, std::size_t neurons, Draws& draws) {
  const auto count =
      static_cast<std::size_t>(static_cast<double>(neurons * neurons) * layer.at("sparsity").number());
  if (neurons > max_neurons || count > max_connections) {
    throw InvalidInput(fmt::format("expected at most {} neurons and {} connections, found {} and {}",
                                   max_neurons, max_connections, neurons, count),
                       {.field = "n_neurons"});
  }
  std::vector<Connection> connections;
  connections.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    check_cancelled_now_and_then(i);
    // The elements of a braced list are evaluated from left to right, unlike a function's arguments.
    connections.push_back({draws.real(), draws.index_below(neurons), draws.index_below(neurons)});
  }
  return connections;
}

}  // namespace

void draw_reservoir(Record& layer) {
  const std::size_t neurons = layer.at("n_neurons").unsigned_integer();
  Draws draws(layer, 0);
  const std::vector<Connection> connections = draw_connections(layer, neurons, draws);
  Compressed weights = compress(connections, neurons, &Connection::target, &Connection::source);
  if (const double wanted = layer.at("spectral_radius").number(); wanted > 0) {
    if (const double radius = radius_of(connections, neurons, layer); radius > negligible_radius) {
      for (double& value : weights.values) value *= wanted / radius;
    }
  }
  std::vector<double> bias(neurons);
  if (layer.at("include_bias").boolean()) {
    const double scaling = layer.at("bias_scaling").number();
    std::ranges::generate(bias, [&] { return draws.real() * scaling; });
  }
  layer.set("weights", Record{{"offsets", Tensor(std::move(weights.offsets))},
                              {"sources", Tensor(std::move(weights.indices))},
                              {"values", Tensor(std::move(weights.values))}});
  layer.set("bias", Tensor(std::move(bias)));
  layer.set("state", Tensor(std::vector<double>(neurons)));
}

Tensor draw_input_weights(const Record& layer, std::size_t input_width) {
  const std::size_t neurons = layer.at("n_neurons").unsigned_integer();
  const double scaling = layer.at("input_scaling").number();
  Draws draws(layer, 1);
  TensorBuffer<double> weights({input_width, neurons});
  for (std::size_t neuron = 0; neuron < neurons; ++neuron) {
    check_cancelled();
    for (std::size_t input = 0; input < input_width; ++input)
      weights[(input * neurons) + neuron] = draws.real() * scaling;
  }
  return std::move(weights).finish();
}

}  // namespace modelkeep::reservoir
