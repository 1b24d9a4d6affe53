#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/numbers.h"
#include "kernels/every_target.h"
#include "modelkeep/error.h"
#include "modelkeep/model.h"
#include "models/tree/drawn_ensemble.h"
#include "models/tree/node_ensemble.h"
#include "models/tree/tree_builder.h"
#include "models/tree/tree_scores.h"

namespace modelkeep::testing {
namespace {

/// A model's scores, with the engine left for the test to pick.
class OpenedTrees {
 public:
  explicit OpenedTrees(Record record) : record_(std::move(record)) {}

  [[nodiscard]] const NodeEnsemble& ensemble() const { return *ensemble_; }

  [[nodiscard]] bool has_compact_engine() const {
    return &ensemble_->engine_of(EngineKind::compact) != &ensemble_->engine_of(EngineKind::walk);
  }

  [[nodiscard]] std::vector<double> scores(EngineKind kind, const TensorView& rows) const {
    const TreeEngine& engine = ensemble_->engine_of(kind);
    const auto compute = [&](const RowBlock& block, double* out) { scores_.compute(engine, block, out); };
    return map_rows(rows, engine.plan(), scores_.shape().outputs(), compute).to_doubles();
  }

 private:
  Record record_;
  Fields fields_{record_};
  NodeEnsemble* ensemble_ = new NodeEnsemble(fields_);
  TreeScores scores_{fields_, std::unique_ptr<Ensemble>(ensemble_)};
};

void expect_every_engine_right(unsigned seed, const EnsembleSize& size, std::size_t count) {
  SCOPED_TRACE(seed);
  DrawnEnsemble drawn(seed, size);
  const OpenedTrees trees(drawn.fields());
  const std::vector<double> doubles = drawn.draw_rows(count);
  const std::vector<float> floats(doubles.begin(), doubles.end());
  const std::vector<double> of_doubles = drawn.answers(doubles);
  const std::vector<double> of_floats = drawn.answers({floats.begin(), floats.end()});
  const auto expect_right = [&](EngineKind kind) {
    EXPECT_TRUE(trees.scores(kind, TensorView(doubles, {count, size.features})) == of_doubles) << int(kind);
    EXPECT_TRUE(trees.scores(kind, TensorView(floats, {count, size.features})) == of_floats) << int(kind);
  };
  expect_right(EngineKind::plain);
  expect_right(EngineKind::walk);
  expect_right(EngineKind::compact);
  on_every_target([&] {
    expect_right(EngineKind::row);
    expect_right(EngineKind::bits);
  });
}

TEST(TreeEngines, AllFollowEveryRuleOnEveryTarget) {
  for (unsigned seed = 0; seed < 80; ++seed) expect_every_engine_right(seed, {}, 1 + seed);
}

TEST(TreeEngines, WideLeavesAreKeptFromTheEngineThatHoldsSumsForAWholeSet) {
  const TestedTree tree{.nodes = {}, .leaves = std::vector<std::uint32_t>(8), .depth = 3, .mean_depth = 3};
  const std::vector<TestGroup> groups{{.features = {}, .trees = std::vector(10, tree)}};
  const auto choice = [&](std::size_t width, std::size_t rows) {
    return EngineChoice(groups, {.trees = 10, .width = width}).for_rows(rows, EngineKind::walk);
  };
  EXPECT_EQ(choice(10, 512), EngineKind::bits);
  for (const std::size_t rows : {1, 512}) EXPECT_NE(choice(2048, rows), EngineKind::bits) << rows;
}

TEST(TreeEngines, AllTakeBatchesOnEitherSideOfAWholeSet) {
  for (const unsigned rows : {511, 512, 513, 1100}) {
    // A feature's thresholds are compared one by one if they are few, and otherwise searched.
    expect_every_engine_right(rows, {.trees = 9}, rows);
    expect_every_engine_right(rows, {.trees = 9, .most_leaves = 80, .features = 1, .thresholds = 1000}, rows);
  }
}

TEST(TreeEngines, AllTakeTreesOnEitherSideOfEachSizeThatMatters) {
  for (const unsigned leaves : {1, 2, 16, 17, 32, 33, 64, 65, 256, 257, 4096}) {
    const EnsembleSize size{
        .trees = leaves < 1000 ? 18U : 3U, .most_leaves = leaves, .features = 19, .thresholds = 6000};
    for (unsigned seed = leaves; seed < leaves + (leaves < 100 ? 4 : 2); ++seed)
      expect_every_engine_right(seed, size, 70);
  }
}

TEST(TreeEngines, TheCompactOneFollowsDeepTreesWithAndWithoutMissingValues) {
  const EnsembleSize size{.trees = 6, .most_leaves = 2500, .features = 9, .thresholds = 3000};
  std::size_t taken = 0;
  for (unsigned seed = 0; taken < 8; ++seed) {
    ASSERT_LT(seed, 400U);
    // The settings depend only on the seed, and most rule this engine out.
    if (!OpenedTrees(DrawnEnsemble(seed, {}).fields()).has_compact_engine()) continue;
    DrawnEnsemble drawn(seed, size);
    const OpenedTrees trees(drawn.fields());
    if (!trees.has_compact_engine()) continue;
    ++taken;
    for (const std::size_t count : {1, 17, 256, 700}) {
      std::vector<double> rows = drawn.draw_rows(count);
      if (count % 2 == taken % 2) std::ranges::replace_if(rows, [](double x) { return std::isnan(x); }, -0.0);
      const std::vector<float> floats(rows.begin(), rows.end());
      EXPECT_TRUE(trees.scores(EngineKind::compact, TensorView(rows, {count, 9})) == drawn.answers(rows))
          << seed;
      EXPECT_TRUE(trees.scores(EngineKind::compact, TensorView(floats, {count, 9})) ==
                  drawn.answers({floats.begin(), floats.end()}))
          << seed;
    }
  }
}

/// Complete trees of 2,048 leaves, each of which votes for one of three classes.
Record voting_forest(std::size_t features) {
  std::mt19937 random(4);
  TreeBuilder builder;
  constexpr std::size_t leaves = 2048;
  for (std::size_t tree = 0; tree < 5; ++tree) {
    std::array<double, 3> vote{};
    builder.add_tree(2 * leaves - 1, [&](std::size_t node) {
      vote = {};
      vote.at(random() % 3) = 1;
      if (node + 1 >= leaves) return SourceNode{.values = vote};
      const SplitTest test{.feature = features - 1 - (random() % 12),
                           .threshold = double(random() % 9) - 4,
                           .missing_left = random() % 2 == 0};
      return SourceNode{
          .test = test, .left = std::int64_t(2 * node + 1), .right = std::int64_t(2 * node + 2)};
    });
  }
  return std::move(builder).finish().set("feature_count", features).set("float32_inputs", true);
}

Tensor whole_rows(std::size_t count, std::size_t features, bool with_missing) {
  std::mt19937 random(5);
  std::vector<float> cells(count * features);
  for (float& cell : cells)
    cell = with_missing && random() % 9 == 0 ? std::nanf("") : float(random() % 9) - 4;
  return {std::move(cells), {count, features}};
}

TEST(TreeEngines, TheCompactOneSharesEqualLeavesAndTakesFeaturesUpToItsLimit) {
  for (const std::size_t features : {12, 1023, 1024}) {
    const OpenedTrees trees(voting_forest(features));
    EXPECT_EQ(trees.has_compact_engine(), features < 1024);
    for (const bool with_missing : {false, true}) {
      const Tensor rows = whole_rows(300, features, with_missing);
      EXPECT_TRUE(trees.scores(EngineKind::compact, rows) == trees.scores(EngineKind::plain, rows))
          << features;
    }
  }
}

TEST(TreeEngines, TheCompactOneLeavesASplitWithOneChildToTheWalk) {
  // The root's left child is a leaf, and its right child starts a chain of such splits. With each subtree
  // counted twice, the tree has 2^(links + 1) + 1 nodes, which for 40 links is 1 in 32 bits.
  for (const std::int32_t links : {3, 40}) {
    std::vector<std::int32_t> feature{0, -1};
    std::vector<std::int32_t> left{1, -1};
    std::vector<std::int32_t> right{2, -1};
    for (std::int32_t link = 0; link <= links; ++link) {
      feature.push_back(link < links ? 0 : -1);
      left.push_back(link < links ? link + 3 : -1);
      right.push_back(left.back());
    }
    const OpenedTrees trees(Record{{"feature_count", 1},
                                   {"float32_inputs", true},
                                   {"roots", Tensor(std::vector<std::int32_t>{0})},
                                   {"feature", Tensor(feature)},
                                   {"threshold", Tensor(std::vector<double>(feature.size()))},
                                   {"left", Tensor(left)},
                                   {"right", Tensor(right)},
                                   {"leaf_values", Tensor(std::vector<double>{5, 7})}});
    EXPECT_FALSE(trees.has_compact_engine()) << links;
    EXPECT_EQ(trees.scores(EngineKind::compact, Tensor(std::vector<double>{-1, 1}, {2, 1})),
              (std::vector<double>{5, 7}));
  }
}

TEST(TreeEngines, ADeepForestAnswersAlikeInBlocksOfAnySize) {
  const OpenedTrees trees(voting_forest(12));
  EXPECT_EQ(trees.ensemble().choose(7001), EngineKind::compact);
  EXPECT_EQ(trees.ensemble().choose(1), EngineKind::walk);
  const Tensor rows = whole_rows(7001, 12, true);
  const std::vector<double> expected = trees.scores(EngineKind::plain, rows);
  for (const std::size_t threads : {1, 2, 5})
    EXPECT_TRUE(Model("tree_regressor", voting_forest(12)).predict(rows, {.threads = threads}).to_doubles() ==
                expected);
}

TEST(TreeEngines, AllTakeAModelOfSeveralGroups) {
  const EnsembleSize size{.trees = 250, .most_leaves = 64, .features = 6000};
  const Record record = DrawnEnsemble(1, size).fields().set("rounds", size.trees);
  Fields fields(record);
  const TreeNodes nodes(fields);
  ASSERT_GT(group_tests(nodes, TreeLeaves::read(fields, nodes)).value().size(), 1U);
  expect_every_engine_right(1, size, 20);
}

TEST(TreeEngines, GiveTheSameBitsOnAnyNumberOfThreads) {
  DrawnEnsemble drawn(5, {.trees = 100, .most_leaves = 32});
  const Model model("tree_regressor", drawn.fields());
  const std::vector<double> rows = drawn.draw_rows(3000);
  const std::vector<double> expected = drawn.answers(rows);
  for (const std::size_t threads : {1, 2, 5})
    EXPECT_TRUE(model.predict(TensorView(rows, {3000, 5}), {.threads = threads}).to_doubles() == expected);
}

TEST(TreeEngines, AgreeOnAModelWithOneIndexChangedUnlessItIsRefused) {
  std::mt19937 random(1);
  std::size_t opened = 0;
  for (unsigned seed = 0; seed < 600; ++seed) {
    DrawnEnsemble drawn(seed, {.trees = 3});
    Record fields = drawn.fields();
    const auto& [name, value] = fields.begin()[random() % fields.size()];
    if (value.type() != ValueType::tensor || value.tensor().dtype() != DType::i32 ||
        value.tensor().size() == 0)
      continue;
    const auto stored = value.tensor().values<std::int32_t>();
    std::vector<std::int32_t> changed(stored.begin(), stored.end());
    changed[random() % changed.size()] += random() % 2 == 0 ? 1 : -1;
    fields.set(std::string(name), changed);
    std::optional<OpenedTrees> trees;
    try {
      trees.emplace(fields);
    } catch (const InvalidInput&) {
      continue;
    }
    const Tensor rows(drawn.draw_rows(20), {20, 5});
    for (const EngineKind kind : {EngineKind::walk, EngineKind::row, EngineKind::bits, EngineKind::compact})
      EXPECT_EQ(trees->scores(kind, rows), trees->scores(EngineKind::plain, rows)) << seed;
    ++opened;
  }
  EXPECT_GT(opened, 10U);
}

/// Complete trees, whose splits take turns among 20 features and 100 thresholds.
Record complete_trees(std::size_t count, std::size_t leaves) {
  TreeBuilder builder;
  const double value = 1;
  for (std::size_t tree = 0; tree < count; ++tree) {
    builder.add_tree(2 * leaves - 1, [&](std::size_t node) {
      if (node + 1 >= leaves) return SourceNode{.values = {&value, 1}};
      const SplitTest test{.feature = node % 20, .threshold = double((node + tree) % 100)};
      return SourceNode{
          .test = test, .left = std::int64_t(2 * node + 1), .right = std::int64_t(2 * node + 2)};
    });
  }
  return std::move(builder).finish().set("feature_count", 20);
}

TEST(TreeEngines, AreChosenByTheRowsSoFarAndTheSizeOfTheBatch) {
  const OpenedTrees boosted(complete_trees(200, 64));
  EXPECT_EQ(boosted.ensemble().choose(1), EngineKind::plain);
  EXPECT_EQ(boosted.ensemble().choose(100), EngineKind::walk);
  EXPECT_EQ(boosted.ensemble().choose(2000), EngineKind::bits);
  EXPECT_EQ(boosted.ensemble().choose(1), EngineKind::row);
  EXPECT_EQ(OpenedTrees(complete_trees(1, 8192)).ensemble().choose(1'000'000), EngineKind::walk);
}

/// One split that sends 2.5, -infinity and 7 to `children`, and other values to node 1. Leaves hold their
/// node.
Record listed_values(std::vector<std::int32_t> children) {
  using Indices = std::vector<std::int32_t>;
  const auto nodes = static_cast<std::size_t>(std::ranges::max(children)) + 1;
  Indices feature(nodes, -1), left(nodes, -1), offsets(nodes + 1, 3);
  std::tie(feature[0], left[0], offsets[0]) = std::tuple(0, 1, 0);
  std::vector<double> values{1, 2, 3};
  values.resize(nodes - 1);
  return {{"feature_count", 1},
          {"roots", Indices{0}},
          {"feature", feature},
          {"threshold", std::vector<double>(nodes)},
          {"left", left},
          {"right", Indices(nodes, -1)},
          {"missing_left", std::vector<bool>(nodes)},
          {"allow_infinite", true},
          {"category_offsets", offsets},
          {"category_values", std::vector<double>{2.5, -infinity, 7}},
          {"category_children", children},
          {"leaf_values", values}};
}

TEST(TreeEngines, TakeListedValuesIfTheyLeadToTwoChildren) {
  const OpenedTrees two(listed_values({2, 2, 1}));
  const Tensor rows(std::vector{2.5, -infinity, 7.0, std::nextafter(2.5, 3), std::nan(""), infinity}, {6, 1});
  for (const EngineKind kind : {EngineKind::walk, EngineKind::row, EngineKind::bits})
    EXPECT_EQ(two.scores(kind, rows), (std::vector<double>{2, 2, 1, 1, 1, 1})) << int(kind);
  const OpenedTrees three(listed_values({2, 3, 1}));
  EXPECT_EQ(three.ensemble().choose(1), EngineKind::walk);
  EXPECT_EQ(three.ensemble().choose(1000), EngineKind::walk);
}

}  // namespace
}  // namespace modelkeep::testing
