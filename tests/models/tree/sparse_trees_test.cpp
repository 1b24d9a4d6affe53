#include <gtest/gtest.h>

#include <cmath>
#include <random>

#include "modelkeep/model.h"
#include "models/sparse_block.h"
#include "models/tree/drawn_ensemble.h"
#include "support/checks.h"
#include "support/sparse_rows.h"

namespace modelkeep::testing {
namespace {

void expect_sparse_rows_right(unsigned seed, const EnsembleSize& size, std::size_t count) {
  SCOPED_TRACE(seed);
  DrawnEnsemble drawn(seed, size);
  std::vector<double> cells = drawn.draw_rows(count);
  std::mt19937 random(seed);
  for (double& cell : cells) cell = random() % (2 + seed % 7) == 0 ? as_stored_entry(cell) : 0;
  const CompressedMatrix rows(cells, size.features);
  EXPECT_EQ(Model("tree_regressor", drawn.fields()).predict(rows.view()).to_doubles(), drawn.answers(cells));

  std::ranges::replace_if(cells, is_absent_entry, std::nan(""));
  const Model takes_absent_as_missing("tree_regressor", drawn.fields().set("sparse_zero_is_missing", true));
  EXPECT_EQ(takes_absent_as_missing.predict(rows.view()).to_doubles(), drawn.answers(cells));
}

TEST(SparseTrees, FollowEveryRuleWhenTheyReadFewFeatures) {
  for (unsigned seed = 0; seed < 40; ++seed)
    expect_sparse_rows_right(seed, {.features = 1 + seed}, 1 + (17 * seed));
}

TEST(SparseTrees, FollowEveryRuleWhenTheyReadMany) {
  for (unsigned seed = 0; seed < 60; ++seed)
    expect_sparse_rows_right(seed, {.trees = 5, .most_leaves = 150, .features = 400}, 40);
  // Here some features are tested so often that they are not marked for each row.
  for (unsigned seed = 0; seed < 10; ++seed)
    expect_sparse_rows_right(seed, {.trees = 3, .most_leaves = 2000, .features = 60}, 100);
}

TEST(SparseTrees, RefuseAnAbsentEntryThatIsMissingIfTheyTakeNoMissingValue) {
  using Nodes = std::vector<std::int32_t>;
  const Model model("tree_regressor", {{"feature_count", 3},
                                       {"roots", Nodes{0}},
                                       {"feature", Nodes{0, -1, -1}},
                                       {"threshold", std::vector{0.5, 0.0, 0.0}},
                                       {"left", Nodes{1, -1, -1}},
                                       {"right", Nodes{2, -1, -1}},
                                       {"leaf_values", std::vector{1.0, 2.0}},
                                       {"sparse_zero_is_missing", true}});
  const CompressedMatrix rows({1, 2, -0.0, 1, 0, 3}, 3);
  EXPECT_EQ(error_of([&] { return model.predict(rows.view()); }),
            "row 1, column 1: expected a finite number, found a missing value");
}

}  // namespace
}  // namespace modelkeep::testing
