// An isolation forest finds outliers. Its trees split at random, so an unusual row reaches a leaf after few
// splits. A row's score compares its average path length with the length expected of an ordinary row.

#include "models/tree/isolation_forest.h"

#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "core/buffer.h"
#include "models/classical/learned.h"
#include "models/tree/batch_engine.h"
#include "models/tree/node_ensemble.h"

namespace modelkeep {
namespace {

/// How `expected_path` computes the harmonic number H(n). `logarithmic` always uses ln(n) + γ. The other two
/// sum it exactly for small n; above that `harmonic` adds a correction to the logarithm. The choice also
/// fixes the order of some operations below.
enum class PathConstant : std::uint8_t { harmonic, logarithmic, harmonic_then_logarithmic };

PathConstant read_constant(Fields& fields) {
  return static_cast<PathConstant>(
      fields.choice("path_constant", {"harmonic", "logarithmic", "harmonic_then_logarithmic"}, 0));
}

/// The average number of random splits needed to isolate one of `size` rows, called c(n) in the literature.
double expected_path(std::size_t size, PathConstant constant) {
  if (size <= 2) return size == 2 ? 1 : 0;
  const auto others = static_cast<double>(size - 1);
  double harmonic = std::log(others) + std::numbers::egamma;
  if (constant == PathConstant::harmonic && size > 50) {
    harmonic += 0.5 / others;
  } else if (constant != PathConstant::logarithmic && size <= 50) {
    harmonic = 0;
    for (std::size_t i = 1; i < size; ++i) harmonic += 1 / static_cast<double>(i);
  }
  return 2 * harmonic - 2 * others / static_cast<double>(size);
}

class IsolationForest : public BlockPredictor {
 public:
  static constexpr auto learned = NodeEnsemble::learned_with("leaf_sizes", "sample_size", "offset");
  static void check_settings(Fields& fields) {
    SplitSettings::check_settings(fields);
    read_constant(fields);
  }

  explicit IsolationForest(Fields& fields)
      : nodes_(fields),
        constant_(read_constant(fields)),
        leaf_sizes_(fields.tensor("leaf_sizes", DType::i64, {nodes_.leaf_count}).values<std::int64_t>()),
        typical_path_(expected_path(fields.count("sample_size", 1), constant_)),
        offset_(fields.number("offset", Range::finite())),
        sparse_missing_right_(fields.flag("sparse_missing_right", false)) {
    for (std::size_t leaf = 0; leaf < leaf_sizes_.size(); ++leaf) {
      if (leaf_sizes_[leaf] < 0) refuse_element(fields, "leaf_sizes", leaf, "a count of rows");
    }
  }

  [[nodiscard]] Signature signature() const override {
    return {.methods = {Method::predict, Method::decision_function, Method::score_samples},
            .input_width = nodes_.feature_count,
            .prediction = {DType::i64}};
  }

  [[nodiscard]] Block run_any(Method method, const Block& rows, BlockContext& context) const override {
    const bool missing_right = sparse_missing_right_ && context.types.is_sparse();
    context.types = CellTypes();
    const Paths& paths =
        paths_.at(missing_right ? 1 : 0).get([&] { return Paths(nodes_, leaf_paths(), missing_right); });
    const BatchEngine engine(paths.trees, rows);
    if (method != Method::predict) {
      const double offset = method == Method::decision_function ? offset_ : 0;
      return map_rows(rows, engine.plan(), std::nullopt,
                      [&](const RowBlock& block, double* out) { score(engine, block, offset, out); });
    }
    TensorBuffer<std::int64_t> labels({rows.rows()});
    for_each_block(rows, engine.plan(), [&](const RowBlock& block) {
      const Scratch<double> decisions(block.count);
      score(engine, block, offset_, decisions.data());
      for (std::size_t i = 0; i < block.count; ++i) labels[block.first + i] = decisions[i] < 0 ? -1 : 1;
    });
    return std::move(labels).finish();
  }

 private:
  /// The trees, with its path length as the value of each leaf.
  struct Paths {
    Paths(const TreeNodes& nodes, std::vector<double> of_leaves, bool missing_right)
        : lengths(std::move(of_leaves)),
          none_left(std::vector<bool>(missing_right ? nodes.size() : 0)),
          trees(missing_right ? with_sides(nodes, none_left) : nodes,
                {.values = lengths.data(), .trees = nodes.roots.size()}) {}

    static TreeNodes with_sides(TreeNodes nodes, const Tensor& missing_left) {
      nodes.missing_left = missing_left.values<bool>();
      return nodes;
    }

    std::vector<double> lengths;
    Tensor none_left;
    NodeEnsemble trees;
  };

  /// The path length of each leaf: its depth, plus the splits that its training rows would still have needed.
  [[nodiscard]] std::vector<double> leaf_paths() const {
    std::vector<double> paths;
    for (const std::int32_t depth : nodes_.leaf_depths()) {
      const double rest = expected_path(static_cast<std::size_t>(leaf_sizes_[paths.size()]), constant_);
      // The two forms differ only in rounding, but that matters. The offset is often exactly the score of one
      // training row, and the last bit then decides whether that row is an outlier.
      paths.push_back(constant_ != PathConstant::logarithmic ? depth + rest : (depth + 1 + rest) - 1);
    }
    return paths;
  }

  void score(const TreeEngine& engine, const RowBlock& block, double offset, double* out) const {
    const bool harmonic = constant_ != PathConstant::logarithmic;
    // A forest grown on samples of one row cannot rank rows, and gives all of them the same score.
    if (typical_path_ == 0) {
      std::fill_n(out, block.count, (harmonic ? -1 : -0.5) - offset);
      return;
    }
    std::fill_n(out, block.count, 0);
    engine.add(block, out);
    const auto trees = static_cast<double>(nodes_.roots.size());
    for (std::size_t i = 0; i < block.count; ++i) {
      const double relative_path =
          harmonic ? out[i] / trees / typical_path_ : out[i] / (trees * typical_path_);
      out[i] = -std::pow(2.0, -relative_path) - offset;
    }
  }

  TreeNodes nodes_;
  PathConstant constant_;
  std::span<const std::int64_t> leaf_sizes_;
  double typical_path_;
  double offset_;
  bool sparse_missing_right_;
  /// As they are stored, and with every missing value sent right.
  std::array<Lazy<Paths>, 2> paths_;
};

}  // namespace

std::unique_ptr<Predictor> open_isolation_forest(Fields& fields) {
  return open_learned<IsolationForest>(fields);
}

}  // namespace modelkeep
