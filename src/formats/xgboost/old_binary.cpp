// The binary format that XGBoost wrote until 3.0: its C structs, little-endian and padded for later use.
// docs/formats/xgboost.md has a sketch of the bytes.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/text.h"
#include "formats/xgboost/booster.h"
#include "io/byte_reader.h"

namespace modelkeep::xgboost {
namespace {

constexpr std::size_t header_bytes = 136;
/// The header's eight numbers. The rest of it is zeros.
constexpr std::size_t header_used_bytes = 32;
constexpr std::size_t forest_header_bytes = 160;
constexpr std::size_t tree_header_bytes = 148;
constexpr std::size_t node_bytes = 20;
constexpr std::size_t statistics_bytes = 16;
constexpr std::size_t linear_header_bytes = 136;

std::string read_string(ByteReader& in, std::string_view field) {
  return std::string(text_of(in.take(field, in.read<std::uint64_t>(field))));
}

std::vector<double> read_floats(ByteReader& in, std::string_view field) {
  return in.read_tensor(field, DType::f32, {in.read<std::uint64_t>(field)}).to_doubles();
}

std::uint32_t read_at_most(ByteReader& in, std::string_view field, std::uint32_t most) {
  const auto value = in.read<std::uint32_t>(field);
  if (value > most) {
    in.fail(field, in.offset() - sizeof value,
            expected_found("at most " + std::to_string(most), std::to_string(value)));
  }
  return value;
}

Tree read_binary_tree(ByteReader& in, const Release& release) {
  const std::size_t start = in.offset();
  read_at_most(in, "num_roots", 1);
  const auto nodes = in.read<std::uint32_t>("num_nodes");
  in.take("header", 3, sizeof(std::int32_t));
  read_at_most(in, "size_leaf_vector", release[0] == 0 ? 0 : 1);
  in.take("header", start + tree_header_bytes - in.offset());
  in.expect_room("nodes", nodes, node_bytes + statistics_bytes);

  Tree tree;
  for (auto* list : {&tree.left, &tree.right, &tree.feature, &tree.default_left, &tree.leaf_row})
    list->resize(nodes);
  tree.threshold.resize(nodes);
  tree.gain.resize(nodes);
  tree.cover.resize(nodes);
  for (std::size_t node = 0; node < nodes; ++node) {
    in.read<std::int32_t>("parent");
    tree.left[node] = in.read<std::int32_t>("left");
    tree.right[node] = in.read<std::int32_t>("right");
    // The top bit says where missing values go.
    const auto feature = in.read<std::int32_t>("feature");
    tree.feature[node] = feature & INT32_MAX;
    tree.default_left[node] = feature < 0 ? 1 : 0;
    tree.threshold[node] = in.read<float>("value");
  }
  for (std::size_t node = 0; node < nodes; ++node) {
    tree.gain[node] = in.read<float>("loss_change");
    tree.cover[node] = in.read<float>("sum_hessian");
    in.take("statistics", statistics_bytes - (2 * sizeof(float)));
  }
  tree.leaf_values = tree.threshold;
  std::iota(tree.leaf_row.begin(), tree.leaf_row.end(), 0);
  return tree;
}

void read_binary_forest(ByteReader& in, bool is_dart, Booster& booster) {
  const auto count = in.read<std::uint32_t>("num_trees");
  const auto parallel = in.read<std::uint32_t>("num_parallel_tree");
  if (booster.release >= Release{1, 6, 0}) booster.parallel_trees = parallel;
  in.take("header", forest_header_bytes - (2 * sizeof(std::uint32_t)));
  in.expect_room("trees", count, tree_header_bytes);
  for (std::size_t index = 0; index < count; ++index) {
    const auto scope = in.enter("trees", index);
    booster.trees.push_back(read_binary_tree(in, booster.release));
  }
  for (std::size_t index = 0; index < count; ++index) {
    booster.tree_outputs.push_back(static_cast<std::int32_t>(
        read_at_most(in, "tree_info", static_cast<std::uint32_t>(booster.outputs - 1))));
  }
  if (is_dart && count > 0) booster.tree_weights = read_floats(in, "weight_drop");
}

void read_binary_attributes(ByteReader& in, Booster& booster) {
  for (auto left = in.read<std::uint64_t>("attributes"); left > 0; --left) {
    std::string name = read_string(in, "attributes");
    booster.attributes[std::move(name)] = read_string(in, "attributes");
  }
  // From 1.0 the objective's parameters are here as JSON. They change no answer, so they need not be sound.
  if (const auto found = booster.attributes.find("objective"); found != booster.attributes.end()) {
    try {
      booster.objective_settings = read_objective_settings(read_json_document(found->second).root());
    } catch (const CorruptFile&) {
      booster.objective_settings = {};
    }
  }
}

}  // namespace

bool starts_like_old_binary(std::span<const std::byte> head) {
  const std::string_view text = text_of(head);
  // It takes a good run of the zeros to tell this header from other numbers.
  if (text.size() < 2 * header_used_bytes) return false;
  ByteReader in(head);
  const auto base_score = in.read<float>("");
  const auto features = in.read<std::int32_t>("");
  const auto classes = in.read<std::int32_t>("");
  const auto flags = in.read<std::uint32_t>("") | in.read<std::uint32_t>("");
  const auto major = in.read<std::uint32_t>("");
  if (!std::isfinite(base_score) || features <= 0 || classes < 0 || flags > 1 || major > 1) return false;
  if (text.substr(0, header_bytes).find_first_not_of('\0', header_used_bytes) != std::string_view::npos)
    return false;
  // The objective's name follows, as a short length and then letters, as far as the file goes.
  const std::string_view name = text.substr(std::min(header_bytes, text.size()), sizeof(std::uint64_t) + 1);
  if (name.starts_with('\0') || name.find_first_not_of('\0', 1) < sizeof(std::uint64_t)) return false;
  return name.size() <= sizeof(std::uint64_t) || (name.back() >= 'a' && name.back() <= 'z');
}

Booster read_old_binary(std::span<const std::byte> bytes) {
  ByteReader in(bytes);
  if (constexpr std::string_view magic = "binf"; text_of(bytes).starts_with(magic)) in.take("", magic.size());
  in.expect_room("header", header_bytes);
  Booster booster;
  booster.base_score = {in.read<float>("base_score")};
  booster.features = in.read<std::uint32_t>("num_feature");
  const auto classes = in.read<std::uint32_t>("num_class");
  const bool has_attributes = read_at_most(in, "contain_extra_attrs", 1) != 0;
  const bool has_metrics = read_at_most(in, "contain_eval_metrics", 1) != 0;
  booster.release[0] = static_cast<int>(read_at_most(in, "major_version", 3));
  booster.release[1] = static_cast<int>(read_at_most(in, "minor_version", 99));
  booster.outputs = output_count(classes, in.read<std::uint32_t>("num_target"), bytes.size());
  in.take("header", header_bytes - header_used_bytes);

  booster.objective = read_string(in, "objective");
  const std::string name = read_string(in, "booster");
  expect_known_booster(name);
  if (name == "gblinear") {
    in.take("header", linear_header_bytes);
    booster.linear_weights = read_floats(in, "weights");
  } else {
    read_binary_forest(in, name == "dart", booster);
  }

  if (has_attributes) read_binary_attributes(in, booster);
  const bool before_1_0 = booster.release[0] == 0;
  if (before_1_0 && booster.objective == "count:poisson")
    booster.objective_settings.set("max_delta_step", read_string(in, "max_delta_step"));
  // A later release that saves an old model again keeps the flag, but not the list.
  if (has_metrics && (before_1_0 || in.remaining() > 0)) {
    for (auto left = in.read<std::uint64_t>("metrics"); left > 0; --left) read_string(in, "metrics");
  }
  in.expect_end();
  return booster;
}

}  // namespace modelkeep::xgboost
