// Translates CatBoost's features. A model with only float features needs nothing before its trees. Any other
// gets a `hashed_encoder`, which gives the trees the float features, a flag for each one-hot value, and the
// value of each CTR.

#include "formats/catboost/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <utility>

#include "core/text.h"
#include "core/work_scope.h"
#include "formats/catboost/count_tables.h"
#include "models/pipeline/step.h"

namespace modelkeep::catboost {
namespace {

/// Finds the features of one sort by their index, which need not be their position in the file.
class FeaturesByIndex {
 public:
  FeaturesByIndex(const std::vector<Feature>& features, std::string_view field) : field_(field) {
    for (const Feature& feature : features) {
      if (!features_.emplace(feature.index, &feature).second)
        throw CorruptFile(fmt::format("two have the index {}", feature.index), {.field = field_});
    }
  }

  const Feature& operator[](std::int32_t index) const {
    const auto found = features_.find(index);
    if (found != features_.end()) return *found->second;
    throw CorruptFile(fmt::format("none has the index {}, which the model uses", index), {.field = field_});
  }

 private:
  std::string field_;
  std::map<std::int32_t, const Feature*> features_;
};

/// The feature in each column. It is null for a column that `drop_unused_features` has left out.
std::vector<const Feature*> features_by_column(const SavedModel& saved) {
  std::vector<const Feature*> columns;
  for (const auto* features : {&saved.float_features, &saved.category_features}) {
    for (const Feature& feature : *features) {
      const auto column = static_cast<std::size_t>(feature.column);
      if (column >= pipeline::max_listed_width) {
        throw CorruptFile(expected_found(fmt::format("a column from 0 to {}", pipeline::max_listed_width - 1),
                                         std::to_string(feature.column)),
                          {.field = "features"});
      }
      if (column >= columns.size()) columns.resize(column + 1);
      if (std::exchange(columns[column], &feature) != nullptr)
        throw CorruptFile(fmt::format("two are in column {}", column), {.field = "features"});
    }
  }
  if (columns.empty()) throw CorruptFile("the model has none", {.field = "features"});
  return columns;
}

/// As in CatBoost, a column with no name among named ones goes by its position.
std::vector<std::string> column_names(std::span<const Feature* const> columns) {
  const auto is_named = [](const Feature* feature) { return feature != nullptr && !feature->name.empty(); };
  std::vector<std::string> names;
  if (std::ranges::none_of(columns, is_named)) return names;
  // A column that the file leaves out costs it nothing, yet takes a name here.
  const auto absent = static_cast<std::size_t>(std::ranges::count(columns, nullptr));
  if (const std::size_t allowed = 65'536 + (64 * (columns.size() - absent)); absent > allowed) {
    throw UnsupportedFormat(
        fmt::format("the model leaves out {} of its named columns, and the limit is {}; save it without "
                    "`drop_unused_features`",
                    absent, allowed),
        {.field = "features"});
  }
  names.reserve(columns.size());
  for (const Feature* feature : columns) {
    names.push_back(is_named(feature) ? feature->name : std::to_string(names.size()));
    if (!is_utf8(names.back())) throw CorruptFile("a name is not UTF-8", {.field = "features"});
  }
  return names;
}

/// CatBoost treats a missing value as an infinity, so even the highest does not pass an infinite border.
bool missing_passes(const Feature& feature, float border) {
  return feature.missing_is_highest && border < std::numeric_limits<float>::infinity();
}

void add_float_tests(const Feature& feature, std::size_t column, std::vector<TreeTest>& tests) {
  for (const float border : feature.borders)
    tests.push_back({column, border, missing_passes(feature, border)});
}

class EncoderBuilder {
 public:
  explicit EncoderBuilder(SavedModel& saved)
      : saved_(&saved),
        floats_(saved.float_features, "float_features"),
        categories_(saved.category_features, "cat_features") {}

  /// Fills in all of `inputs` but its names.
  void build(std::size_t column_count, TreeInputs& inputs) {
    std::vector<std::int64_t> text_columns;
    for (const Feature& feature : saved_->category_features) text_columns.push_back(feature.column);
    std::vector<std::int64_t> kept_columns;
    for (const Feature& feature : saved_->float_features) {
      if (feature.borders.empty()) continue;
      kept_columns.push_back(feature.column);
      add_float_tests(feature, inputs.width++, inputs.tests);
    }
    std::vector<std::int64_t> flag_tests;
    for (const OneHotFeature& feature : saved_->one_hot_features) {
      for (const std::int32_t hash : feature.hashes) {
        flag_tests.push_back(one_hot_test({feature.category_feature, hash}));
        inputs.tests.push_back({inputs.width++, 0.5F});
      }
    }
    List tables = translate_ctrs(inputs);
    if (inputs.width == 0) {
      // The trees are single leaves, but must be given some column.
      const Ctr zero{.base = {.type = CtrType::counter}};
      tables.emplace_back(table_fields({.row_width = 1}, std::array{&zero}));
      inputs.width = 1;
    }
    inputs.encoder = Record{{"feature_count", static_cast<std::int64_t>(column_count)},
                            {"text_columns", text_columns},
                            {"hash", "city64_v1_low32"},
                            {"kept_columns", kept_columns},
                            {"test_columns", test_columns_},
                            {"test_values", test_values_},
                            {"missing_passes", missing_passes_},
                            {"flag_tests", flag_tests}};
    inputs.encoder->set("tables", std::move(tables));
  }

 private:
  /// The position of a test among the encoder's, to which it is added if it is new.
  std::int64_t test_of(std::int32_t column, std::int32_t bits, double value, bool passes_if_missing) {
    const auto [found, is_new] = tests_.emplace(std::pair(column, bits), test_columns_.size());
    if (is_new) {
      test_columns_.push_back(column);
      test_values_.push_back(value);
      missing_passes_.push_back(passes_if_missing);
    }
    return found->second;
  }

  std::int64_t one_hot_test(CombinedTest test) {
    return test_of(categories_[test.feature].column, test.value, test.value, false);
  }

  std::int64_t float_test(CombinedTest test) {
    const Feature& feature = floats_[test.feature];
    const auto border = std::bit_cast<float>(test.value);
    return test_of(feature.column, test.value, border, missing_passes(feature, border));
  }

  Record table_fields(const CtrTable& table, std::span<const Ctr* const> ctrs) {
    const CtrBase& base = ctrs.front()->base;
    std::vector<std::int64_t> columns;
    for (const std::int32_t feature : base.category_features) columns.push_back(categories_[feature].column);
    std::vector<std::int64_t> tests;
    for (const CombinedTest test : base.float_tests) tests.push_back(float_test(test));
    for (const CombinedTest test : base.one_hot_tests) tests.push_back(one_hot_test(test));
    Record fields;
    fields.set("columns", Tensor(std::move(columns))).set("tests", Tensor(std::move(tests)));
    add_count_fields(table, ctrs, fields);
    return fields;
  }

  /// The CTRs that share a table get neighbouring columns, wherever the file lists them.
  List translate_ctrs(TreeInputs& inputs) {
    std::map<CtrBase, std::vector<const Ctr*>> by_table;
    for (const Ctr& ctr : saved_->ctrs) by_table[ctr.base].push_back(&ctr);
    std::map<const Ctr*, std::size_t> columns;
    List tables;
    for (const auto& [base, ctrs] : by_table) {
      check_cancelled();
      const auto table = saved_->tables.extract(base);
      if (!table) {
        throw CorruptFile("the file has no table for this CTR",
                          {.field = fmt::format("ctrs[{}]", ctrs.front() - saved_->ctrs.data())});
      }
      tables.emplace_back(table_fields(table.mapped(), ctrs));
      for (const Ctr* ctr : ctrs) columns[ctr] = inputs.width++;
    }
    for (const Ctr& ctr : saved_->ctrs) {
      for (const float border : ctr.borders) inputs.tests.push_back({columns[&ctr], border});
    }
    return tables;
  }

  SavedModel* saved_;
  FeaturesByIndex floats_;
  FeaturesByIndex categories_;
  std::map<std::pair<std::int32_t, std::int32_t>, std::int64_t> tests_;
  std::vector<std::int64_t> test_columns_;
  std::vector<double> test_values_;
  std::vector<bool> missing_passes_;
};

}  // namespace

TreeInputs translate_inputs(SavedModel& saved) {
  const std::vector<const Feature*> columns = features_by_column(saved);
  TreeInputs inputs;
  inputs.names = column_names(columns);
  // A column that has been dropped has lost its name, so a table must be allowed to lack it.
  const bool has_lost_names = !inputs.names.empty() && std::ranges::count(columns, nullptr) > 0;
  if (!saved.category_features.empty() || !saved.one_hot_features.empty() || !saved.ctrs.empty() ||
      has_lost_names) {
    EncoderBuilder(saved).build(columns.size(), inputs);
    return inputs;
  }
  inputs.width = columns.size();
  for (const Feature& feature : saved.float_features)
    add_float_tests(feature, static_cast<std::size_t>(feature.column), inputs.tests);
  return inputs;
}

}  // namespace modelkeep::catboost
