// Sketches of single trees, forests and boosted trees.

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/text.h"
#include "models/sketch/sketchers.h"
#include "models/sketch/tree_top.h"
#include "models/tree/rounds.h"

namespace modelkeep::sketch {
namespace {

/// The trees of any later rounds stay in the file, but give nothing to an answer.
std::size_t trees_in_use(const Record& fields) {
  Fields reader(fields);
  return RoundsInUse(reader, extent_of(fields, is_symmetric(fields) ? "depths" : "roots")).trees;
}

/// How many splits test each feature. A level of a symmetric tree counts as one.
std::map<std::int32_t, double> count_splits(const Record& fields) {
  std::map<std::int32_t, double> counts;
  const std::size_t trees = trees_in_use(fields);
  if (is_symmetric(fields)) {
    std::size_t levels = 0;
    for (const std::int32_t depth : values_of<std::int32_t>(fields, "depths").first(trees))
      levels += static_cast<std::size_t>(depth);
    for (const std::int32_t feature : values_of<std::int32_t>(fields, "level_features").first(levels))
      ++counts[feature];
    return counts;
  }
  // A child comes after its parent, so one pass finds all the nodes under the roots in use.
  const auto feature = values_of<std::int32_t>(fields, "feature");
  const auto left = values_of<std::int32_t>(fields, "left");
  const auto right = values_of<std::int32_t>(fields, "right");
  const auto case_starts = values_of<std::int32_t>(fields, "category_offsets");
  const auto case_children = values_of<std::int32_t>(fields, "category_children");
  std::vector<bool> in_use(feature.size());
  const auto reach = [&](std::int32_t node) {
    if (node >= 0) in_use[static_cast<std::size_t>(node)] = true;
  };
  std::ranges::for_each(values_of<std::int32_t>(fields, "roots").first(trees), reach);
  for (std::size_t node = 0; node < feature.size(); ++node) {
    if (!in_use[node] || feature[node] < 0) continue;
    ++counts[feature[node]];
    reach(left[node]);
    reach(right[node]);
    if (!case_starts.empty())
      std::for_each(case_children.begin() + case_starts[node], case_children.begin() + case_starts[node + 1],
                    reach);
  }
  return counts;
}

Figures tree_figures(const Record& fields, const Features& inputs) {
  const std::map<std::int32_t, double> by_feature = count_splits(fields);
  const std::vector<std::pair<std::int32_t, double>> counts(by_feature.begin(), by_feature.end());
  Figures figures{
      .bars_title = "Most used features",
      .diagram_title = trees_in_use(fields) == 1 ? "The top of the tree" : "The top of the first tree",
      .diagram = tree_top(fields, inputs)};
  figures.bars.push_back(largest_bars(
      "splits that test each", counts.size(), [&](std::size_t i) { return counts[i].second; },
      [&](std::size_t i) { return inputs[static_cast<std::size_t>(counts[i].first)].name; }));
  return figures;
}

void any_trees(const Record& fields, Sketch& sketch) {
  constexpr double usual_depth = 32;
  const std::size_t trees = trees_in_use(fields);
  sketch.detail = counted(trees, is_symmetric(fields) ? "symmetric tree" : "tree");
  sketch.row_cost = std::min(sketch.row_cost, usual_depth * static_cast<double>(trees + 1));
  if (trees > 0) sketch.figures = [&fields, inputs = sketch.inputs] { return tree_figures(fields, inputs); };
}

void predicting_trees(const Record& fields, Sketch& sketch) {
  any_trees(fields, sketch);
  const std::string_view task = optional_field(fields, "classes") != nullptr ? "classifier" : "regressor";
  if (text_or(fields, "aggregation", "mean") == "sum" && !is_set(fields, "average_rounds")) {
    sketch.title = fmt::format("boosted tree {}", task);
  } else if (trees_in_use(fields) != 1) {
    sketch.title = fmt::format("forest {}", task);
  } else {
    sketch.title = fmt::format("decision tree {}", task);
    if (!is_symmetric(fields)) sketch.detail = counted(extent_of(fields, "feature"), "node");
  }
}

void isolation_forest(const Record& fields, Sketch& sketch) {
  any_trees(fields, sketch);
  sketch.answer = "1 for a usual row, -1 for an outlier";
}

}  // namespace

std::vector<Sketcher> tree_sketchers() {
  return {{"tree_classifier", "tree classifier", predicting_trees},
          {"tree_regressor", "tree regressor", predicting_trees},
          {"isolation_forest", "isolation forest", isolation_forest}};
}

}  // namespace modelkeep::sketch
