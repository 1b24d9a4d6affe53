// Turns a SavedModel into a tree model, with an encoder before it if it has categorical features.

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/error_place.h"
#include "core/text.h"
#include "formats/catboost/answers.h"
#include "formats/catboost/inputs.h"
#include "formats/catboost/saved_model.h"
#include "models/tree/tree_builder.h"

namespace modelkeep::catboost {
namespace {

[[noreturn]] void refuse_trees(std::string problem) {
  throw CorruptFile(std::move(problem), {.field = "trees"});
}

void check_sizes(const SavedTrees& trees) {
  if (trees.sizes.empty()) throw UnsupportedFormat("the model has no trees");
  if (trees.dimension < 1 || std::cmp_greater(trees.dimension, trees.leaf_values.size()) ||
      trees.leaf_values.size() % static_cast<std::size_t>(trees.dimension) != 0) {
    refuse_trees(fmt::format("{} do not make leaves of dimension {}",
                             counted(trees.leaf_values.size(), "value"), trees.dimension));
  }
  const std::int64_t total = std::accumulate(trees.sizes.begin(), trees.sizes.end(), std::int64_t{0});
  if (std::ranges::min(trees.sizes) < 0 || std::cmp_not_equal(total, trees.splits.size()))
    refuse_trees(
        fmt::format("their sizes do not add up to the {} stored", counted(trees.splits.size(), "split")));
  if (!trees.steps.empty() &&
      (trees.steps.size() != trees.splits.size() || trees.leaf_offsets.size() != trees.splits.size()))
    refuse_trees("the lists that describe the nodes differ in length");
}

const TreeTest& test_at(std::span<const TreeTest> tests, std::int32_t split) {
  if (split < 0 || std::cmp_greater_equal(split, tests.size()))
    refuse_trees(
        fmt::format("a split uses test {}, but the features have {}", split, counted(tests.size(), "test")));
  return tests[static_cast<std::size_t>(split)];
}

Record symmetric_fields(SavedTrees& trees, std::span<const TreeTest> tests) {
  std::vector<std::int32_t> features;
  std::vector<float> thresholds;
  std::vector<bool> missing_left;
  for (const std::int32_t split : trees.splits) {
    const TreeTest& test = test_at(tests, split);
    features.push_back(static_cast<std::int32_t>(test.column));
    thresholds.push_back(test.threshold);
    missing_left.push_back(!test.missing_passes);
  }
  const auto dimension = static_cast<std::size_t>(trees.dimension);
  Shape shape = {trees.leaf_values.size() / dimension};
  if (dimension > 1) shape.push_back(dimension);
  return {{"depths", trees.sizes},
          {"level_features", features},
          {"level_thresholds", thresholds},
          {"level_missing_left", missing_left},
          {"leaf_values", Tensor(std::move(trees.leaf_values), std::move(shape))}};
}

/// A node of the file may be a split for one side and a leaf for the other. So in a tree of n nodes, the
/// builder is told of 2n: node n + i is the leaf that node i holds.
Record node_fields(const SavedTrees& trees, std::span<const TreeTest> tests) {
  const auto dimension = static_cast<std::size_t>(trees.dimension);
  // Leaves that shared their values would let a small file become a huge model.
  std::size_t leaves_left = trees.leaf_values.size() / dimension;
  TreeBuilder builder;
  std::size_t first = 0;
  for (const std::int32_t signed_size : trees.sizes) {
    const auto size = static_cast<std::size_t>(signed_size);
    const auto describe = [&](std::size_t node) -> SourceNode {
      const std::size_t at = first + (node % size);
      const auto [if_failed, if_passed] = trees.steps[at];
      if (node >= size || (if_failed == 0 && if_passed == 0)) {
        if (leaves_left-- == 0 || trees.leaf_offsets[at] > trees.leaf_values.size() - dimension)
          throw InvalidInput("a leaf has no values of its own");
        return {.values = std::span(trees.leaf_values).subspan(trees.leaf_offsets[at], dimension)};
      }
      if (node + std::max(if_failed, if_passed) >= size) throw InvalidInput("a step leads out of the tree");
      const auto child = [&](std::size_t step) {
        return static_cast<std::int64_t>(node + (step == 0 ? size : step));
      };
      const TreeTest& test = test_at(tests, trees.splits[at]);
      return {.test = SplitTest{.feature = test.column,
                                .threshold = test.threshold,
                                .missing_left = !test.missing_passes},
              .left = child(if_failed),
              .right = child(if_passed)};
    };
    const std::size_t tree = builder.tree_count();
    try {
      builder.add_tree(2 * size, describe);
    } catch (InvalidInput& error) {
      nest_field(error, fmt::format("trees[{}]", tree));
      throw;
    }
    first += size;
  }
  Record fields = std::move(builder).finish();
  // Trees that are all single leaves have no split to say that they take missing values.
  if (!fields.contains("missing_left"))
    fields.set("missing_left", std::vector<bool>(fields.at("feature").tensor().size()));
  fields.set("comparison", "<=").set("float32_inputs", true).set("allow_infinite", true);
  return fields;
}

void add_score_fields(const SavedModel& saved, Record& fields) {
  const auto dimension = static_cast<std::size_t>(saved.trees.dimension);
  std::vector<double> baseline = saved.biases;
  if (baseline.size() <= 1) baseline.assign(dimension, baseline.empty() ? 0 : saved.biases.front());
  std::vector<std::int32_t> round_ends(saved.trees.sizes.size());
  std::iota(round_ends.begin(), round_ends.end(), 1);
  fields.set("aggregation", "sum").set("baseline", baseline).set("baseline_last", true);
  if (saved.scale != 1) fields.set("scale", saved.scale);
  fields.set("round_ends", round_ends);
}

Record training_fields(SavedModel& saved) {
  Record training;
  if (!saved.info.loss().empty()) training.set("loss", saved.info.loss());
  if (const std::optional<std::size_t> best = saved.info.best_round(saved.trees.sizes.size()))
    training.set("best_round", static_cast<std::int64_t>(*best));
  return training;
}

Record pipeline_step(std::string_view kind, Record fields) {
  Record step{{"kind", kind}};
  step.set("fields", std::move(fields));
  return step;
}

}  // namespace

Model to_model(SavedModel saved) {
  check_sizes(saved.trees);
  TreeInputs inputs = translate_inputs(saved);
  Record fields = saved.trees.steps.empty() ? symmetric_fields(saved.trees, inputs.tests)
                                            : node_fields(saved.trees, inputs.tests);
  fields.set("feature_count", static_cast<std::int64_t>(inputs.width));
  add_score_fields(saved, fields);
  std::string_view kind =
      add_answer_fields(saved.info, static_cast<std::size_t>(saved.trees.dimension), fields);
  if (Record training = training_fields(saved); !training.empty())
    fields.set("training", std::move(training));
  if (inputs.encoder) {
    List steps;
    steps.emplace_back(pipeline_step("hashed_encoder", std::move(*inputs.encoder)));
    steps.emplace_back(pipeline_step(kind, std::move(fields)));
    fields = Record();
    fields.set("steps", std::move(steps));
    kind = "pipeline";
  }
  if (!inputs.names.empty()) fields.set("inputs", Tensor(std::move(inputs.names)));
  Record origin{{"format", "catboost"}};
  if (!saved.info.release().empty()) origin.set("version", saved.info.release());
  fields.set("origin", std::move(origin));
  return {kind, std::move(fields)};
}

}  // namespace modelkeep::catboost
