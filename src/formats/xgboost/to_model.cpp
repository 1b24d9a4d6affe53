// Turns a Booster into a model with the answers of the release that saved it. XGBoost rounds its inputs to
// f32 and adds in f32, tree by tree, and so does the model.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/error_place.h"
#include "core/parse_number.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/xgboost/objectives.h"
#include "formats/xgboost/wrapper.h"
#include "models/tree/tree_builder.h"

namespace modelkeep::xgboost {
namespace {

/// Collects the trees, with the statistics of their nodes in the new order.
class ForestBuilder {
 public:
  explicit ForestBuilder(const std::vector<Tree>& trees) {
    std::size_t nodes = 0;
    for (const Tree& tree : trees) nodes += tree.left.size();
    builder_.reserve(nodes);
    gain_.reserve(nodes);
    cover_.reserve(nodes);
  }

  void add(const Tree& tree, float weight) {
    rows_left_ = rows_ = tree.leaf_values.size() / tree.leaf_width;
    values_.resize(rows_ == 0 ? 0 : tree.leaf_width);
    leaf_.values = values_;
    builder_.add_tree(tree.left.size(), [&](std::size_t node) {
      gain_.push_back(tree.gain.empty() ? 0 : tree.gain[node]);
      cover_.push_back(tree.cover.empty() ? 0 : tree.cover[node]);
      return tree.left[node] == -1 ? leaf(tree, node, weight) : split(tree, node);
    });
  }

  Record finish(Record& training) && {
    training.set("gain", Tensor(std::move(gain_))).set("cover", Tensor(std::move(cover_)));
    return std::move(builder_).finish();
  }

 private:
  const SourceNode& split(const Tree& tree, std::size_t node) {
    SplitTest& test = split_.test.value();
    test.feature = static_cast<std::size_t>(tree.feature[node]);
    test.threshold = static_cast<float>(tree.threshold[node]);
    test.missing_left = tree.default_left[node] != 0;
    test.right_codes.reset();
    if (const auto set = tree.categories.find(node); set != tree.categories.end())
      test.right_codes = set->second;
    split_.left = tree.left[node];
    split_.right = tree.right[node];
    return split_;
  }

  const SourceNode& leaf(const Tree& tree, std::size_t node, float weight) {
    const auto row = static_cast<std::size_t>(tree.leaf_row[node]);
    if (row >= rows_ || rows_left_-- == 0) throw InvalidInput(fmt::format("the leaf {} has no values", node));
    for (std::size_t i = 0; i < values_.size(); ++i)
      values_[i] = static_cast<float>(tree.leaf_values[(row * values_.size()) + i]) * weight;
    return leaf_;
  }

  TreeBuilder builder_;
  /// These are used again for each node, as clearing a new one takes longer than filling it in.
  SourceNode split_{.test = SplitTest()};
  SourceNode leaf_;
  std::vector<double> values_;
  std::vector<float> gain_;
  std::vector<float> cover_;
  /// The rows of values that the current tree has.
  std::size_t rows_ = 0;
  /// Leaves that shared a row of values could make the model far larger than its file, so each uses one up.
  std::size_t rows_left_ = 0;
};

bool has_vector_leaves(const Booster& booster) {
  return !booster.trees.empty() && booster.trees.front().leaf_width > 1;
}

Record forest_fields(const Booster& booster, Record& training) {
  const std::size_t count = booster.trees.size();
  if (booster.tree_weights && booster.tree_weights->size() != count) {
    throw CorruptFile(expected_found(counted(count, "number"), std::to_string(booster.tree_weights->size())),
                      {.field = "weight_drop"});
  }
  ForestBuilder forest(booster.trees);
  for (std::size_t index = 0; index < count; ++index) {
    check_cancelled();
    try {
      const std::size_t width = has_vector_leaves(booster) ? booster.outputs : 1;
      if (const std::size_t found = booster.trees[index].leaf_width; found != width)
        throw InvalidInput(expected_found(counted(width, "value") + " in each leaf", std::to_string(found)));
      forest.add(booster.trees[index],
                 booster.tree_weights ? static_cast<float>((*booster.tree_weights)[index]) : 1);
    } catch (InvalidInput& error) {
      nest_field(error, fmt::format("trees[{}]", index));
      throw;
    }
  }
  Record fields = std::move(forest).finish(training);
  if (booster.outputs > 1 && !has_vector_leaves(booster))
    fields.set("tree_outputs", Tensor(booster.tree_outputs));
  if (fields.contains("set_nodes") && booster.release < Release{1, 7, 3})
    fields.set("code_outside_set", "missing");
  // Until 1.2, and for dart until 1.3, the trees were summed apart, and the margin was added to their sum.
  if (booster.release < Release{1, booster.tree_weights ? 4 : 3, 0}) fields.set("baseline_last", true);
  return fields;
}

/// gblinear adds each feature's product to the bias in f32, and skips a missing one. A tree that is a single
/// linear leaf does exactly that, so each weight becomes one.
Record linear_fields(const Booster& booster, std::vector<float>& margins) {
  const std::vector<double>& weights = *booster.linear_weights;
  const std::size_t products = booster.features * booster.outputs;
  if (weights.size() != products + booster.outputs) {
    throw CorruptFile(
        expected_found(counted(products + booster.outputs, "number"), std::to_string(weights.size())),
        {.field = "weights"});
  }
  TreeBuilder builder;
  std::vector<std::int32_t> outputs(products);
  for (std::size_t index = 0; index < products; ++index) {
    const auto feature = static_cast<std::int32_t>(index / booster.outputs);
    const double weight = static_cast<float>(weights[index]);
    const double if_missing = 0;
    builder.start_tree();
    builder.add_leaf({&if_missing, 1}, LinearLeaf{.features = {&feature, 1}, .weights = {&weight, 1}});
    outputs[index] = static_cast<std::int32_t>(index % booster.outputs);
  }
  // Every output starts from the first margin, even where the file lists one for each.
  const float margin = margins.front();
  for (std::size_t output = 0; output < booster.outputs; ++output)
    margins[output] = static_cast<float>(weights[products + output]) + margin;
  Record fields = std::move(builder).finish();
  if (booster.outputs > 1) fields.set("tree_outputs", Tensor(std::move(outputs)));
  return fields;
}

std::vector<float> starting_margins(const Booster& booster, const Objective& objective) {
  std::vector<float> bases = booster.base_score;
  if (bases.size() == 1) bases.resize(booster.outputs, booster.base_score.front());
  if (bases.size() != booster.outputs) {
    throw CorruptFile(expected_found(counted(booster.outputs, "number"), std::to_string(bases.size())),
                      {.field = "base_score"});
  }
  // Before 1.0, the margin itself was stored.
  return booster.release[0] == 0 ? bases : margins_of(objective.start, std::move(bases), booster.release);
}

std::optional<std::size_t> count_attribute(const Booster& booster, std::string_view name) {
  const auto found = booster.attributes.find(name);
  if (found == booster.attributes.end()) return std::nullopt;
  const std::string& text = found->second;
  const std::optional<std::uint32_t> count = whole_text_as<std::uint32_t>(text);
  if (!count)
    throw CorruptFile(expected_found("a count", in_quotes(text)),
                      {.field = fmt::format("attributes.{}", name)});
  return count;
}

/// The trees that a round adds to each output. For files that do not say, other things show it.
std::size_t parallel_trees(const Booster& booster, const std::optional<Wrapper>& wrapper) {
  if (booster.parallel_trees) return *booster.parallel_trees;
  if (booster.outputs > 1) {
    const auto other =
        std::ranges::find_if(booster.tree_outputs, [](std::int32_t output) { return output != 0; });
    return static_cast<std::size_t>(other - booster.tree_outputs.begin());
  }
  const std::optional<std::size_t> best = count_attribute(booster, "best_iteration");
  const std::optional<std::size_t> limit = count_attribute(booster, "best_ntree_limit");
  if (best && limit) return *limit / (*best + 1);
  return wrapper ? wrapper->parallel_trees.value_or(1) : 1;
}

std::vector<std::int32_t> round_ends(const Booster& booster, const std::optional<Wrapper>& wrapper) {
  if (booster.round_ends) return *booster.round_ends;
  const std::size_t trees = booster.trees.size();
  const std::size_t step = std::max<std::size_t>(parallel_trees(booster, wrapper), 1) *
                           (has_vector_leaves(booster) ? 1 : booster.outputs);
  std::vector<std::int32_t> ends;
  for (std::size_t done = 0; done < trees; done += step)
    ends.push_back(static_cast<std::int32_t>(std::min(done + step, trees)));
  return ends;
}

/// After early stopping the file keeps every tree. The wrapper then stops at the best round, and a plain
/// Booster uses them all.
void describe_rounds(const Booster& booster, const std::optional<Wrapper>& wrapper, Record& fields,
                     Record& training) {
  std::vector<std::int32_t> ends = round_ends(booster, wrapper);
  const std::size_t stored = ends.size();
  fields.set("round_ends", Tensor(std::move(ends)));
  const std::optional<std::size_t> best = count_attribute(booster, "best_iteration");
  if (!best || *best >= stored) return;
  // Some releases name the last round as the best when there was no early stopping.
  if (*best + 1 == stored && !booster.attributes.contains("best_score")) return;
  const auto rounds = static_cast<std::int64_t>(*best + 1);
  training.set("best_round", rounds);
  if (wrapper && *best + 1 < stored) fields.set("rounds", rounds);
}

/// Sets the fields that turn scores into answers, and returns the model's kind.
std::string describe_answers(const Objective& objective, std::size_t outputs, const Wrapper& wrapper,
                             Record& fields) {
  const bool is_multiclass = objective.link == "softmax";
  if (is_multiclass && outputs < 2) boosting::refuse_one_class("num_class");
  const bool is_raw = objective.name == "binary:logitraw";
  std::string_view probability = objective.probability;
  if (wrapper.role == Wrapper::Role::regressor && !is_multiclass) probability = {};
  if (wrapper.role == Wrapper::Role::classifier && objective.link == "sigmoid") probability = "sigmoids";
  if (wrapper.role == Wrapper::Role::classifier && is_raw) probability = "none";
  if (probability.empty()) {
    fields.set("link", objective.link).set("raw_scores", true);
    return "tree_regressor";
  }
  // The wrapper picks the second class if the answer is above 0.5, even if that answer is a raw score. A
  // sigmoid in f32 is still 0.5 for the smallest positive scores.
  constexpr double last_score_at_half = 0x1.8p-24;
  if (!is_multiclass && objective.link != "step")
    fields.set("score_threshold", is_raw ? 0.5 : last_score_at_half);
  const bool is_multilabel = !is_multiclass && outputs > 1;
  if (is_multilabel) fields.set("multilabel", true);
  // The wrapper's labels are those that it met in training, which can be fewer than the model's classes.
  const std::size_t classes = is_multiclass ? outputs : 2;
  const bool has_labels = wrapper.classes && wrapper.classes->size() == classes;
  if (wrapper.classes && !has_labels && !is_multilabel) {
    warn(fmt::format("the file has {} for its {} classes, so they are numbered from 0 instead",
                     counted(wrapper.classes->size(), "label"), classes));
  }
  fields.set("classes", has_labels ? *wrapper.classes : boosting::numbered_classes(classes))
      .set("probability", probability);
  return "tree_classifier";
}

Record origin_of(const Booster& booster, const Objective& objective) {
  const std::string_view tree_booster = booster.tree_weights ? "dart" : "gbtree";
  Record origin{{"format", "xgboost"},
                {"version", release_text(booster.release)},
                {"booster", booster.linear_weights ? "gblinear" : tree_booster},
                {"objective", objective.name}};
  if (!booster.objective_settings.empty()) origin.set("objective_settings", booster.objective_settings);
  if (!booster.feature_types.empty() && std::ranges::all_of(booster.feature_types, is_utf8))
    origin.set("feature_types", booster.feature_types);
  if (!booster.categories.empty()) origin.set("category_types", booster.category_types);
  return origin;
}

}  // namespace

std::string release_text(const Release& release) {
  if (release[0] == 0) return "0.x";
  const std::string text = fmt::format("{}.{}", release[0], release[1]);
  return release[2] == 0 ? text : fmt::format("{}.{}", text, release[2]);
}

void expect_known_booster(std::string_view name) {
  if (name == "gbtree" || name == "dart" || name == "gblinear") return;
  throw UnsupportedFormat(expected_found("gbtree, dart or gblinear", in_quotes(name)), {.field = "booster"});
}

std::size_t output_count(std::uint64_t classes, std::uint64_t targets, std::size_t file_bytes) {
  const std::uint64_t outputs = std::max({classes, targets, std::uint64_t{1}});
  if (outputs <= std::min<std::size_t>(file_bytes, INT32_MAX)) return outputs;
  throw CorruptFile(fmt::format("a file of this size cannot hold a model with {} outputs", outputs),
                    {.field = classes > targets ? "num_class" : "num_target"});
}

Model to_model(Booster booster) {
  const Objective objective = find_objective(booster.objective, booster.release);
  const std::optional<Wrapper> wrapper = find_wrapper(booster);
  std::vector<float> margins = starting_margins(booster, objective);
  Record training;
  Record fields = booster.linear_weights ? linear_fields(booster, margins) : forest_fields(booster, training);
  boosting::describe_sum(fields, booster.features, {margins.begin(), margins.end()});
  fields.set("comparison", "<").set("float32_inputs", true).set("sum_precision", "f32");
  // XGBoost takes the entries that a sparse matrix leaves out as missing.
  fields.set("sparse_zero_is_missing", true);
  if (wrapper && wrapper->missing) fields.set("missing_value", *wrapper->missing);
  if (!booster.linear_weights) describe_rounds(booster, wrapper, fields, training);
  std::string kind = describe_answers(objective, booster.outputs, wrapper.value_or(Wrapper()), fields);
  if (!training.empty()) fields.set("training", std::move(training));
  Record origin = origin_of(booster, objective);
  return boosting::assemble({.kind = std::move(kind),
                             .trees = std::move(fields),
                             .inputs = std::move(booster.feature_names),
                             .categories = std::move(booster.categories),
                             .origin = std::move(origin)});
}

}  // namespace modelkeep::xgboost
