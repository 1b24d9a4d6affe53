// The read-only Format of LightGBM's text files. This file reads the header, which says how the trees' sum
// becomes an answer; trees.h reads the trees, and category_lists.h the names of categories.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/parse_number.h"
#include "core/text.h"
#include "core/work_scope.h"
#include "formats/format.h"
#include "formats/lightgbm/category_lists.h"
#include "formats/lightgbm/trees.h"
#include "io/json_document.h"

namespace modelkeep {
namespace lightgbm {
namespace {

constexpr std::string_view format_name = "lightgbm";

struct Objective {
  std::string_view name;
  /// The `link` of a regressor, or the `probability` of a classifier.
  std::string_view link = "identity";
  bool classifies = false;
};

constexpr auto objectives = std::to_array<Objective>({
    {"regression"},
    {"regression_l2"},
    {"regression_l1"},
    {"huber"},
    {"fair"},
    {"quantile"},
    {"quantile_l2"},
    {"mape"},
    {"lambdarank"},
    {"rank_xendcg"},
    {"custom"},
    {"poisson", "exp"},
    {"gamma", "exp"},
    {"tweedie", "exp"},
    {"cross_entropy", "sigmoid"},
    {"xentropy", "sigmoid"},
    {"cross_entropy_lambda", "softplus"},
    {"xentlambda", "softplus"},
    {"binary", "sigmoids", true},
    {"multiclassova", "sigmoids", true},
    {"multiclass", "softmax", true},
});

/// Files of 2.0 have no version, but the lines of their trees tell the early releases apart.
bool trees_have(const Sections& file, std::string_view key) {
  return !file.trees.empty() && file.trees.front().find(key);
}

/// The line `objective`: a name, and then words such as "sigmoid:1". A custom objective has no line.
Objective read_objective(const Sections& file, Record& fields) {
  const std::string_view line = file.header.find("objective").value_or("");
  const std::vector<std::string_view> words = split_at(' ', line.empty() ? "custom" : line);
  const auto* found = std::ranges::find(objectives, words.front(), &Objective::name);
  const auto refuse = [&] {
    throw UnsupportedFormat(
        fmt::format("modelkeep does not know how the objective {} turns scores into answers",
                    in_quotes(line)),
        {.field = "objective"});
  };
  if (found == objectives.end()) refuse();
  Objective objective = *found;
  for (const std::string_view word : std::span(words).subspan(1)) {
    if (constexpr std::string_view key = "sigmoid:"; word.starts_with(key) && objective.link == "sigmoids") {
      const double slope = whole_text_as<double>(word.substr(key.size())).value_or(0);
      if (slope != 1) fields.set("link_slope", slope);
    } else if (word == "sqrt" && objective.link == "identity") {
      objective.link = "signed_square";
    } else if (!word.starts_with("num_class:")) {
      refuse();
    }
  }
  // Until 2.0.6, this objective had no link.
  if (objective.name == "poisson" && trees_have(file, "leaf_parent")) objective.link = "identity";
  return objective;
}

/// Sets the fields that turn scores into answers, and returns the model's kind.
std::string describe_answers(const Section& header, const Objective& objective, std::size_t outputs,
                             Record& fields) {
  if (!objective.classifies) {
    fields.set("link", objective.link).set("raw_scores", true);
    return "tree_regressor";
  }
  if ((objective.name == "binary") != (outputs == 1))
    header.fail("num_tree_per_iteration",
                fmt::format("{} does not suit the objective {}", outputs, objective.name));
  fields.set("classes", boosting::numbered_classes(std::max<std::size_t>(outputs, 2)))
      .set("probability", objective.link);
  return "tree_classifier";
}

/// Each round adds one tree to each output in turn.
void describe_rounds(const Sections& file, std::size_t outputs, Record& fields) {
  const std::size_t trees = file.trees.size();
  if (trees % outputs != 0)
    file.header.fail("num_tree_per_iteration",
                     fmt::format("{} do not make whole rounds", counted(trees, "tree")));
  // The sizes themselves change with the line ends, but their number shows whether a tree is lost.
  if (file.header.find("tree_sizes")) (void)file.header.words("tree_sizes", trees);
  std::vector<std::int32_t> tree_outputs(trees);
  std::vector<std::int32_t> ends(trees / outputs);
  for (std::size_t tree = 0; tree < trees; ++tree) {
    tree_outputs[tree] = static_cast<std::int32_t>(tree % outputs);
    ends[tree / outputs] = static_cast<std::int32_t>(tree + 1);
  }
  if (outputs > 1) fields.set("tree_outputs", Tensor(std::move(tree_outputs)));
  fields.set("round_ends", Tensor(std::move(ends)));
  if (file.header.find("average_output")) fields.set("average_rounds", true);
}

/// The number in the line `version`, which the first releases of 2.0 did not write.
std::string read_version(const Section& header) {
  const std::optional<std::string_view> version = header.find("version");
  if (!version) return "1";
  if (version != "v2" && version != "v3" && version != "v4")
    throw UnsupportedFormat(expected_found("v2, v3 or v4", in_quotes(*version)), {.field = "version"});
  return std::string(version->substr(1));
}

/// LightGBM makes up the names Column_0, Column_1 and so on for data that has none.
bool are_made_up(const std::vector<std::string>& names) {
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (names[i] != fmt::format("Column_{}", i)) return false;
  }
  return true;
}

Decoded decode(const Source& source, const LoadOptions& options) {
  const Sections file = split_sections(text_of(source.bytes()));
  const Section& header = file.header;
  const std::string version = read_version(header);
  const std::size_t features = header.count("max_feature_idx") + 1;
  const std::vector<std::string_view> names = header.words("feature_names", features);
  const std::size_t outputs = header.count("num_tree_per_iteration", 1);
  if (outputs > source.size())
    header.fail("num_tree_per_iteration", "a file of this size cannot have so many");

  boosting::BoostedModel model{
      .trees = read_trees(file.trees), .inputs = {names.begin(), names.end()}, .unseen_is_missing = true};
  Record& fields = model.trees;
  boosting::describe_sum(fields, features, std::vector<double>(outputs));
  // LightGBM drops the smallest inputs as zeros. Its limit is an f32 constant.
  fields.set("zero_within", double{version == "1" ? 1e-15F : 1e-35F});
  if (fields.contains("set_nodes")) fields.set("code_rounding", "toward_zero");
  describe_rounds(file, outputs, fields);
  const Objective objective = read_objective(file, fields);
  model.kind = describe_answers(header, objective, outputs, fields);

  model.origin = {{"format", format_name}, {"version", version}, {"objective", objective.name}};
  if (!boosting::asks_for_codes(options.type))
    model.categories = read_category_lists(file, model.inputs, options.type);
  if (!model.categories.empty() && trees_have(file, "default_value")) {
    throw UnsupportedFormat(fmt::format(
        "until 2.0.4, LightGBM gave a missing category a code of its own, which modelkeep does not; {}",
        boosting::codes_hint));
  }
  if (options.type.starts_with(stated_columns_prefix)) model.origin.set("stated_type", options.type);
  if (!file.has_known_end && fields.contains("set_nodes") && options.type.empty()) {
    warn(
        "nothing marks the end of this file, and if it is cut off it may have lost the names of its "
        "categories; it takes their codes");
  }
  if (are_made_up(model.inputs)) model.inputs.clear();
  return {.model = boosting::assemble(std::move(model)), .version = version};
}

/// The first line is the word "tree", and the second is `version` or, in the oldest files, `num_class`.
Match match(const Source& source) {
  std::string head(without_byte_order_mark(text_of(source.head())));
  std::erase_if(
      head, [](char letter) { return letter == '\r' || letter == '\n' || letter == ' ' || letter == '\t'; });
  for (const std::string_view start : {"treeversion=", "treenum_class="}) {
    if (head.starts_with(start)) return Match::certain;
    if (head.starts_with("tree") && start.starts_with(head)) return Match::likely;
  }
  return Match::no;
}

}  // namespace
}  // namespace lightgbm

Format lightgbm_format() {
  return {.name = lightgbm::format_name,
          .match = lightgbm::match,
          .decode = lightgbm::decode,
          .apply_type = [](const Model& model, std::string_view type) {
            return boosting::apply_type(lightgbm::format_name, model, type);
          }};
}

}  // namespace modelkeep
