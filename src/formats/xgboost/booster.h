#pragma once

// An XGBoost model as its files describe it, whichever of the three formats it came in. old_binary.cpp and
// document.cpp read one, and to_model.cpp applies the rules of the release that wrote it.

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "formats/boosting/boosted_model.h"
#include "io/json_document.h"

namespace modelkeep::xgboost {

/// Major, minor and patch. Files from before 1.0 say 0.0, and the old binary format has no patch number.
using Release = std::array<int, 3>;

/// Each list has an entry for each node. Pruning leaves nodes that the root no longer reaches.
struct Tree {
  /// -1 at a leaf.
  std::vector<std::int32_t> left;
  std::vector<std::int32_t> right;
  std::vector<std::int32_t> feature;
  std::vector<std::int32_t> default_left;
  std::vector<double> threshold;
  /// A node's `leaf_width` values start at its `leaf_row` times that width.
  std::vector<double> leaf_values;
  std::vector<std::int32_t> leaf_row;
  std::size_t leaf_width = 1;
  /// For each categorical split, the codes that go right.
  std::map<std::size_t, std::vector<std::int32_t>> categories;
  /// What importances and SHAP values are made from. Either is empty if the file lacks it.
  std::vector<float> gain;
  std::vector<float> cover;
};

/// XGBoost numbers the types of integer categories from this one up, in pairs of signed and unsigned, from 8
/// bits to 64.
inline constexpr std::int32_t first_integer_type = 9;
inline constexpr std::int32_t last_integer_type = 16;

struct Booster {
  Release release = {};
  std::size_t features = 0;
  std::size_t outputs = 1;
  /// One for all outputs, or one for each.
  std::vector<float> base_score;
  std::string objective;
  /// The objective's training parameters, as text.
  Record objective_settings;
  std::map<std::string, std::string, std::less<>> attributes;
  std::vector<std::string> feature_names;
  /// Such as "float", or "c" for a categorical feature.
  std::vector<std::string> feature_types;
  boosting::Categories categories;
  /// XGBoost's number for the type of each feature's integer categories, and 0 for other features.
  std::vector<std::int32_t> category_types;

  std::vector<Tree> trees;
  std::vector<std::int32_t> tree_outputs;
  /// Only dart has these.
  std::optional<std::vector<double>> tree_weights;
  /// The trees that a round adds to each output. Files from before 1.6 do not say.
  std::optional<std::size_t> parallel_trees;
  /// Files from 2.0 on say where each round ends.
  std::optional<std::vector<std::int32_t>> round_ends;

  /// Only gblinear has these: [features + 1, outputs], with the biases last.
  std::optional<std::vector<double>> linear_weights;
};

/// Throws UnsupportedFormat unless `name` is gbtree, dart or gblinear.
void expect_known_booster(std::string_view name);
/// The number of outputs. A model stores something for each, so the size of its file bounds them.
[[nodiscard]] std::size_t output_count(std::uint64_t classes, std::uint64_t targets, std::size_t file_bytes);

/// Whether `head` starts as a file in the old binary format does when it has no magic bytes.
[[nodiscard]] bool starts_like_old_binary(std::span<const std::byte> head);
[[nodiscard]] Booster read_old_binary(std::span<const std::byte> bytes);
/// `root` is that of a JSON or UBJSON file.
[[nodiscard]] Booster read_document(JsonNode root, std::size_t file_bytes, bool with_category_names);
/// The parameters in the object that describes an objective.
[[nodiscard]] Record read_objective_settings(JsonNode objective);

[[nodiscard]] Model to_model(Booster booster);
/// Such as "1.7.6", or "0.x" for the releases that did not record theirs.
[[nodiscard]] std::string release_text(const Release& release);

}  // namespace modelkeep::xgboost
