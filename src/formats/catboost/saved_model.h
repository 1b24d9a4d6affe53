#pragma once

// A CatBoost model in CatBoost's own terms, which its two file formats share. `read_cbm` and `read_json`
// fill it in without checking that its parts fit together; `to_model` checks that, and translates it.
//
// The trees do not test features directly. The model lists every test that it uses, and a split is a
// position in that list: first each border of each float feature, then each hash of each one-hot feature,
// then each border of each CTR. A CTR is a number that is looked up for a category, or for a combination of
// several, such as the mean target of the training rows that had it.

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "formats/catboost/model_info.h"
#include "modelkeep/file.h"

namespace modelkeep::catboost {

/// An input of the model.
struct Feature {
  /// Its number among the float features, or among the categorical ones.
  std::int32_t index = 0;
  /// Its position in a row.
  std::int32_t column = 0;
  std::string name = {};
  /// These two are for float features. A test passes if the value is above its border.
  std::vector<float> borders = {};
  bool missing_is_highest = false;
};

struct OneHotFeature {
  std::int32_t category_feature = 0;
  std::vector<std::int32_t> hashes = {};
};

/// Numbered as in a .cbm file.
enum class CtrType : std::uint8_t {
  borders = 0,
  buckets = 1,
  binarized_target_mean = 2,
  float_target_mean = 3,
  counter = 4,
  feature_frequency = 5,
};

[[nodiscard]] inline bool is_mean(CtrType type) {
  return type == CtrType::binarized_target_mean || type == CtrType::float_target_mean;
}
[[nodiscard]] inline bool is_counter(CtrType type) {
  return type == CtrType::counter || type == CtrType::feature_frequency;
}

/// One test within a combination, laid out as in a .cbm file.
struct CombinedTest {
  std::int32_t feature = 0;
  /// A category's hash, or the bits of a float's border.
  std::int32_t value = 0;

  auto operator<=>(const CombinedTest&) const = default;
};

/// Identifies a table: the combination that makes its keys, and what was counted.
struct CtrBase {
  std::vector<std::int32_t> category_features = {};
  std::vector<CombinedTest> float_tests = {};
  std::vector<CombinedTest> one_hot_tests = {};
  CtrType type = CtrType::borders;
  /// Tells apart tables that divided the target into classes in different ways.
  std::int32_t target_classifier = 0;

  auto operator<=>(const CtrBase&) const = default;
};

struct Ctr {
  CtrBase base;
  std::int32_t target_border = 0;
  float prior_numerator = 0;
  float prior_denominator = 1;
  float shift = 0;
  float scale = 1;
  std::vector<float> borders = {};
};

struct CtrTable {
  struct Entry {
    std::uint64_t key;
    std::size_t row;
  };
  /// Marks an empty place in CatBoost's own hash table.
  static constexpr std::uint64_t no_key = ~std::uint64_t{0};

  static constexpr std::size_t bucket_bytes = sizeof(std::uint64_t) + sizeof(std::uint32_t);

  /// A JSON file lists the entries. A .cbm file has that hash table in their place, with a key and a row in
  /// each bucket. It is left in the file's bytes, so that only one table at a time is unpacked.
  std::vector<Entry> entries = {};
  std::span<const std::byte> buckets = {};
  /// Row-major. A row has a count for each class of the target, or a counter's one count, or for a mean the
  /// bits of an f32 sum and then a count.
  std::vector<std::int32_t> rows = {};
  std::size_t row_width = 0;
  std::int32_t counter_denominator = 0;
};

/// How many nodes on each child lies. A step of 0 ends the walk with this node's own leaf values.
struct NodeSteps {
  std::uint32_t if_failed = 0;
  std::uint32_t if_passed = 0;
};

struct SavedTrees {
  /// The number of values in a leaf.
  std::int32_t dimension = 1;
  /// Each tree's number of splits. A symmetric tree has one for each level, and any other one for each node.
  std::vector<std::int32_t> sizes;
  std::vector<std::int32_t> splits;
  std::vector<double> leaf_values;
  /// These two have an item for each node, and are empty if the trees are symmetric.
  std::vector<NodeSteps> steps;
  std::vector<std::uint32_t> leaf_offsets;
};

struct SavedModel {
  std::vector<Feature> float_features;
  std::vector<Feature> category_features;
  std::vector<OneHotFeature> one_hot_features;
  std::vector<Ctr> ctrs;
  std::map<CtrBase, CtrTable> tables;
  SavedTrees trees;
  double scale = 1;
  /// One for each dimension, or one for all, or none.
  std::vector<double> biases;
  ModelInfo info;
};

inline constexpr std::string_view cbm_magic = "CBM1";

/// The result points into `bytes`.
[[nodiscard]] SavedModel read_cbm(std::span<const std::byte> bytes);
/// The result points into the document.
[[nodiscard]] SavedModel read_json(const JsonNode& root);

[[nodiscard]] Model to_model(SavedModel saved);

}  // namespace modelkeep::catboost
