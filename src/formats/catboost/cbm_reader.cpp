// Reads a .cbm file: the magic, one FlatBuffer with the features and the trees, and then a FlatBuffer for
// each CTR table. docs/formats/catboost.md has the layout.

#include <fmt/format.h>

#include <array>
#include <utility>

#include "core/text.h"
#include "core/work_scope.h"
#include "formats/catboost/flat_buffer.h"
#include "formats/catboost/saved_model.h"
#include "io/byte_reader.h"

namespace modelkeep::catboost {
namespace {

/// The misspelling is CatBoost's.
constexpr std::string_view core_version = "FlabuffersModel_v1";
constexpr std::string_view tables_part = "static_provider_v1";

FlatBuffer take_buffer(ByteReader& reader, std::string_view name) {
  const auto size = reader.read<std::uint32_t>(name);
  const std::size_t start = reader.offset();
  return {reader.take(name, size), start};
}

Feature read_float_feature(const FlatTable& table) {
  constexpr Slot treatment_slot{5, "nan_value_treatment"};
  constexpr std::uint8_t as_true = 2;
  const auto treatment = table.number<std::uint8_t>(treatment_slot);
  if (treatment > as_true) table.fail(treatment_slot, expected_found("0, 1 or 2", std::to_string(treatment)));
  return {.index = table.number<std::int32_t>({1, "index"}, -1),
          .column = table.number<std::int32_t>({2, "flat_index"}, -1),
          .name = std::string(table.text({4, "feature_id"})),
          .borders = table.vector<float>({3, "borders"}),
          .missing_is_highest = table.number<std::uint8_t>({0, "has_nans"}) != 0 && treatment == as_true};
}

/// A categorical, text or embedding feature. They start alike.
Feature read_other_feature(const FlatTable& table) {
  return {.index = table.number<std::int32_t>({0, "index"}, -1),
          .column = table.number<std::int32_t>({1, "flat_index"}, -1),
          .name = std::string(table.text({2, "feature_id"}))};
}

CtrBase read_ctr_base(const FlatTable& table) {
  const auto type = table.number<std::uint8_t>({1, "ctr_type"});
  if (type > static_cast<std::uint8_t>(CtrType::feature_frequency))
    throw UnsupportedFormat(expected_found("0 to 5", std::to_string(type)), {.field = "ctr_type"});
  const FlatTable combination = table.table({0, "combination"});
  return {.category_features = combination.vector<std::int32_t>({0, "cat_features"}),
          .float_tests = combination.vector<CombinedTest>({1, "float_splits"}),
          .one_hot_tests = combination.vector<CombinedTest>({2, "one_hot_splits"}),
          .type = static_cast<CtrType>(type),
          .target_classifier = table.number<std::int32_t>({2, "target_classifier"})};
}

Ctr read_ctr(const FlatTable& feature) {
  const FlatTable ctr = feature.table({0, "ctr"});
  return {.base = read_ctr_base(ctr.table({0, "base"})),
          .target_border = ctr.number<std::int32_t>({1, "target_border"}),
          .prior_numerator = ctr.number<float>({2, "prior_numerator"}),
          .prior_denominator = ctr.number<float>({3, "prior_denominator"}, 1),
          .shift = ctr.number<float>({4, "shift"}),
          .scale = ctr.number<float>({5, "scale"}, 1),
          .borders = feature.vector<float>({1, "borders"})};
}

void refuse_unknown_inputs(const FlatTable& trees) {
  for (const Slot slot : {Slot{12, "text"}, Slot{18, "embedding"}}) {
    const std::vector<FlatTable> features = trees.tables(slot);
    if (features.empty()) continue;
    const Feature first = read_other_feature(features.front());
    throw UnsupportedFormat(
        fmt::format("column {} is one of CatBoost's {} features, which modelkeep does not run",
                    first.name.empty() ? std::to_string(first.column) : in_quotes(first.name), slot.name));
  }
  if (!trees.tables({13, "estimated_features"}).empty())
    throw UnsupportedFormat("the model has features estimated from text, which modelkeep does not run");
  constexpr std::size_t known_slots = 19;
  for (std::size_t number = known_slots; number < trees.slot_count(); ++number) {
    if (trees.has({number, ""}))
      throw UnsupportedFormat(fmt::format("field {} is from a newer CatBoost", number), {.field = "trees"});
  }
}

void read_features(const FlatTable& trees, SavedModel& saved) {
  refuse_unknown_inputs(trees);
  for (const FlatTable& table : trees.tables({4, "cat_features"}))
    saved.category_features.push_back(read_other_feature(table));
  for (const FlatTable& table : trees.tables({5, "float_features"}))
    saved.float_features.push_back(read_float_feature(table));
  for (const FlatTable& table : trees.tables({6, "one_hot_features"})) {
    saved.one_hot_features.push_back(
        {table.number<std::int32_t>({0, "index"}, -1), table.vector<std::int32_t>({1, "values"})});
  }
  for (const FlatTable& table : trees.tables({7, "ctr_features"})) saved.ctrs.push_back(read_ctr(table));
}

SavedTrees read_trees(const FlatTable& table) {
  SavedTrees trees{.dimension = table.number<std::int32_t>({0, "dimension"}),
                   .sizes = table.vector<std::int32_t>({2, "sizes"}),
                   .splits = table.vector<std::int32_t>({1, "splits"}),
                   .leaf_values = table.vector<double>({8, "leaf_values"}),
                   .steps = {},
                   .leaf_offsets = table.vector<std::uint32_t>({11, "leaf_offsets"})};
  for (const auto& [if_failed, if_passed] : table.vector<std::array<std::uint16_t, 2>>({10, "steps"}))
    trees.steps.push_back({if_failed, if_passed});
  constexpr Slot starts_slot{3, "starts"};
  const auto starts = table.vector<std::int32_t>(starts_slot);
  bool consecutive = starts.size() == trees.sizes.size();
  std::int64_t next = 0;
  for (std::size_t tree = 0; consecutive && tree < starts.size(); next += trees.sizes[tree++])
    consecutive = starts[tree] == next;
  if (!consecutive) table.fail(starts_slot, "each tree must start where the one before it ends");
  return trees;
}

void read_table(const FlatTable& root, SavedModel& saved) {
  constexpr Slot buckets_slot{1, "buckets"};
  constexpr Slot counts_slot{2, "counts"};
  CtrBase base = read_ctr_base(root.table({0, "base"}));
  CtrTable table{.row_width = is_mean(base.type)      ? 2
                              : is_counter(base.type) ? 1
                                                      : root.number<std::uint32_t>({4, "class_count"}),
                 .counter_denominator = root.number<std::int32_t>({3, "counter_denominator"})};

  const auto counts = root.vector_bytes(counts_slot, 1);
  if (counts.size() % sizeof(std::int32_t) != 0) root.fail(counts_slot, "the last count is cut off");
  table.rows.resize(counts.size() / sizeof(std::int32_t));
  if (!counts.empty()) std::memcpy(table.rows.data(), counts.data(), counts.size());

  const auto buckets = root.vector_bytes(buckets_slot, 1);
  if (buckets.size() % CtrTable::bucket_bytes != 0) root.fail(buckets_slot, "the last bucket is cut off");
  table.buckets = buckets;
  if (!saved.tables.emplace(std::move(base), std::move(table)).second)
    root.fail({0, "base"}, "an earlier table is for the same CTR");
}

void read_tables(ByteReader& reader, SavedModel& saved) {
  const auto count = reader.read<std::uint32_t>("ctr_table_count");
  for (std::size_t index = 0; index < count; ++index) {
    check_cancelled();
    const std::string name = fmt::format("ctr_tables[{}]", index);
    FlatBuffer buffer = take_buffer(reader, name);
    read_table(buffer.root(name), saved);
  }
}

}  // namespace

SavedModel read_cbm(std::span<const std::byte> bytes) {
  ByteReader reader(bytes);
  const std::string_view magic = text_of(reader.take("magic", cbm_magic.size()));
  if (magic != cbm_magic)
    throw UnsupportedFormat(expected_found(in_quotes(cbm_magic), in_quotes(magic)), reader.place("magic", 0));
  FlatBuffer buffer = take_buffer(reader, "model");
  const FlatTable core = buffer.root("");
  if (const std::string_view version = core.text({0, "format_version"}); version != core_version) {
    throw UnsupportedFormat(expected_found(in_quotes(core_version), in_quotes(version)),
                            {.field = "format_version"});
  }

  SavedModel saved;
  const FlatTable trees = core.table({1, "trees"});
  read_features(trees, saved);
  saved.trees = read_trees(trees);
  saved.scale = trees.number<double>({14, "scale"}, 1);
  saved.biases = trees.vector<double>({16, "biases"});
  if (saved.biases.empty()) saved.biases = {trees.number<double>({15, "bias"})};
  for (const FlatTable& pair : core.tables({2, "model_info"}))
    saved.info.add(pair.text({0, "key"}), pair.text({1, "value"}));

  for (const std::string_view part : core.texts({3, "parts"})) {
    if (part != tables_part)
      throw UnsupportedFormat(expected_found(in_quotes(tables_part), in_quotes(part)), {.field = "parts"});
    read_tables(reader, saved);
  }
  reader.expect_end();
  return saved;
}

}  // namespace modelkeep::catboost
