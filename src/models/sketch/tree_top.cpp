// Draws a tree as questions and answers. A test is put in the user's terms where the steps before the tree
// allow it: a one-hot column as "colour = red", and a set of codes as the categories that they stand for.

#include "models/sketch/tree_top.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "core/text.h"
#include "models/sketch/sketchers.h"

namespace modelkeep::sketch {
namespace {

/// The levels of questions whose answers are drawn.
constexpr std::size_t levels_drawn = 3;
constexpr std::size_t values_listed = 4;

/// A test, and whether a row that passes it goes to the left child.
struct Question {
  std::string text;
  bool yes_is_left = true;
};

/// Puts quotes around a label that could not be told from its neighbours.
std::string as_list_item(const std::string& label) {
  const bool is_unclear =
      label.empty() || label.starts_with(' ') || label.ends_with(' ') || label.find(',') != std::string::npos;
  return is_unclear ? in_quotes(label) : label;
}

/// Asks whether a row has one of the categories whose code `passes`. Empty if the column has no categories.
std::optional<std::string> among_categories(const Feature& feature, FunctionRef<bool(double)> passes) {
  if (feature.codebook == nullptr) return std::nullopt;
  const auto codes = values_of<double>(*feature.codebook, "codes");
  std::vector<std::size_t> passing;
  for (std::size_t i = 0; i < codes.size(); ++i) {
    if (passes(codes[i])) passing.push_back(i);
  }
  return fmt::format("{} in {{{}}}", feature.name,
                     first_few(passing.size(), values_listed, [&](std::size_t i) {
                       return as_list_item(label_at(feature.codebook->at("categories").tensor(), passing[i]));
                     }));
}

Question threshold_question(const Feature& feature, double threshold, bool is_strict, bool rounds_inputs) {
  const auto goes_left = [&](double value) {
    if (rounds_inputs) value = static_cast<float>(value);
    return is_strict ? value < threshold : value <= threshold;
  };
  if (feature.is_flag && goes_left(0) && !goes_left(1)) return {feature.name, false};
  if (auto listed = among_categories(feature, goes_left)) return {std::move(*listed)};
  return {fmt::format("{} {} {:.6g}", feature.name, is_strict ? "<" : "≤", threshold)};
}

/// A row with one of the codes goes right.
Question set_question(const Feature& feature, std::vector<double> codes, bool drops_fractions) {
  std::ranges::sort(codes);
  const auto is_listed = [&](double code) {
    return !std::isnan(code) && std::ranges::binary_search(codes, drops_fractions ? std::floor(code) : code);
  };
  const std::string by_code =
      first_few(codes.size(), values_listed, [&](std::size_t i) { return fmt::format("{}", codes[i]); });
  return {among_categories(feature, is_listed).value_or(fmt::format("{} in {{{}}}", feature.name, by_code)),
          false};
}

/// The entries from `starts[index]` up to the next start.
template <class T>
std::span<const T> run_of(std::span<const T> entries, std::span<const std::int32_t> starts,
                          std::size_t index) {
  return entries.subspan(static_cast<std::size_t>(starts[index]),
                         static_cast<std::size_t>(starts[index + 1] - starts[index]));
}

std::string gaps_go(bool to_yes) { return to_yes ? "if missing: yes" : "if missing: no"; }

Diagram::Box leaf_box(const Record& fields, std::size_t leaf) {
  Diagram::Box box{.role = Diagram::Role::answer};
  if (const auto sizes = values_of<std::int64_t>(fields, "leaf_sizes"); !sizes.empty()) {
    box.title = counted(static_cast<std::size_t>(sizes[leaf]), "training row");
    return box;
  }
  const Tensor& all = fields.at("leaf_values").tensor();
  const std::size_t width = all.rank() == 2 ? all.shape()[1] : 1;
  const auto values = all.values<double>().subspan(leaf * width, width);
  const bool is_sum = text_or(fields, "aggregation", "mean") == "sum";
  const Value* classes = optional_field(fields, "classes");
  if (classes != nullptr && !is_sum && optional_field(fields, "class_counts") == nullptr) {
    auto top = std::ranges::max_element(values);
    if (text_or(fields, "tie", "first") == "last")
      top = std::ranges::max_element(values.rbegin(), values.rend()).base() - 1;
    box.title = label_at(classes->tensor(), static_cast<std::size_t>(top - values.begin()));
    box.detail = fmt::format("probability {:.3g}", *top);
  } else if (const auto starts = values_of<std::int32_t>(fields, "linear_offsets"); !starts.empty()) {
    box.title = "linear in " + counted(static_cast<std::size_t>(starts[leaf + 1] - starts[leaf]), "feature");
  } else {
    box.title = first_few(width, values_listed, [&](std::size_t i) {
      return is_sum ? fmt::format("{:+.4g}", values[i]) : fmt::format("{:.4g}", values[i]);
    });
  }
  return box;
}

/// Adds a box under its parent, which the root lacks.
std::size_t hang(Diagram& diagram, Diagram::Box box, std::optional<std::size_t> parent, std::string label) {
  if (parent) box.from = {*parent};
  box.label = std::move(label);
  return diagram.add(std::move(box));
}

class NodeTree {
 public:
  NodeTree(const Record& fields, const Features& inputs)
      : fields_(fields),
        inputs_(inputs),
        feature_(values_of<std::int32_t>(fields, "feature")),
        left_(values_of<std::int32_t>(fields, "left")),
        right_(values_of<std::int32_t>(fields, "right")),
        case_starts_(values_of<std::int32_t>(fields, "category_offsets")) {}

  Diagram draw() && {
    add(values_of<std::int32_t>(fields_, "roots").front(), 0, std::nullopt, "");
    return std::move(diagram_);
  }

 private:
  void add(std::int32_t number, std::size_t level, std::optional<std::size_t> parent, std::string label) {
    const auto node = static_cast<std::size_t>(number);
    if (feature_[node] < 0) {
      const auto leaf = static_cast<std::size_t>(std::ranges::count(feature_.first(node), -1));
      hang(diagram_, leaf_box(fields_, leaf), parent, std::move(label));
      return;
    }
    const Feature feature = inputs_[static_cast<std::size_t>(feature_[node])];
    const auto children = cases_of<std::int32_t>(node, "category_children");
    // Values that all lead to one child make a question too.
    const bool has_many_ways = std::ranges::adjacent_find(children, std::not_equal_to()) != children.end();
    const Question question = has_many_ways ? Question{feature.name} : question_at(node, feature);
    if (level >= levels_drawn) {
      hang(diagram_, {Diagram::Role::omission, question.text, "the tree goes on"}, parent, std::move(label));
      return;
    }
    Diagram::Box box{Diagram::Role::step, question.text};
    const auto gaps_left = values_of<bool>(fields_, "missing_left");
    if (!gaps_left.empty() && !has_many_ways && feature.keeps_gaps)
      box.detail = gaps_go((!children.empty() || gaps_left[node]) == question.yes_is_left);
    const std::size_t own = hang(diagram_, std::move(box), parent, std::move(label));
    if (has_many_ways) return add_ways(node, level, own);
    const std::int32_t right = children.empty() ? right_[node] : children.front();
    add(question.yes_is_left ? left_[node] : right, level + 1, own, "yes");
    add(question.yes_is_left ? right : left_[node], level + 1, own, "no");
  }

  /// A categorical split's entries of a field. Any other split has none.
  template <class T>
  [[nodiscard]] std::span<const T> cases_of(std::size_t node, std::string_view field) const {
    return case_starts_.empty() ? std::span<const T>()
                                : run_of(values_of<T>(fields_, field), case_starts_, node);
  }

  [[nodiscard]] Question question_at(std::size_t node, const Feature& feature) const {
    if (const auto values = cases_of<double>(node, "category_values"); !values.empty())
      return set_question(feature, {values.begin(), values.end()}, false);
    const auto set_nodes = values_of<std::int32_t>(fields_, "set_nodes");
    const auto found = std::ranges::find(set_nodes, static_cast<std::int32_t>(node));
    if (found == set_nodes.end()) {
      return threshold_question(feature, values_of<double>(fields_, "threshold")[node],
                                text_or(fields_, "comparison", "<=") == "<",
                                is_set(fields_, "float32_inputs"));
    }
    const auto codes =
        run_of(values_of<std::int32_t>(fields_, "set_codes"), values_of<std::int32_t>(fields_, "set_offsets"),
               static_cast<std::size_t>(found - set_nodes.begin()));
    return set_question(feature, {codes.begin(), codes.end()}, true);
  }

  /// A split with a child for each of several values takes the room of two levels.
  void add_ways(std::size_t node, std::size_t level, std::size_t parent) {
    const auto values = cases_of<double>(node, "category_values");
    for (std::size_t i = 0; i < std::min(values.size(), values_listed); ++i)
      add(cases_of<std::int32_t>(node, "category_children")[i], level + 2, parent,
          fmt::format("{:.4g}", values[i]));
    if (values.size() > values_listed)
      hang(diagram_, {Diagram::Role::omission, counted(values.size() - values_listed, "more value")}, parent,
           "");
    add(left_[node], level + 2, parent, "other");
  }

  const Record& fields_;
  const Features& inputs_;
  std::span<const std::int32_t> feature_;
  std::span<const std::int32_t> left_;
  std::span<const std::int32_t> right_;
  std::span<const std::int32_t> case_starts_;
  Diagram diagram_;
};

/// `leaf` has a bit for each level so far, which is 1 where the row was above the threshold.
void add_symmetric(const Record& fields, const Features& inputs, Diagram& diagram, std::size_t level,
                   std::size_t leaf, std::optional<std::size_t> parent, std::string label) {
  if (std::cmp_equal(level, values_of<std::int32_t>(fields, "depths").front())) {
    hang(diagram, leaf_box(fields, leaf), parent, std::move(label));
    return;
  }
  const Feature feature =
      inputs[static_cast<std::size_t>(values_of<std::int32_t>(fields, "level_features")[level])];
  const Question question =
      threshold_question(feature, values_of<float>(fields, "level_thresholds")[level], false, true);
  if (level == levels_drawn) {
    hang(diagram, {Diagram::Role::omission, question.text, "the tree goes on"}, parent, std::move(label));
    return;
  }
  const bool gaps_pass = values_of<bool>(fields, "level_missing_left")[level] == question.yes_is_left;
  const std::size_t own =
      hang(diagram, {Diagram::Role::step, question.text, feature.keeps_gaps ? gaps_go(gaps_pass) : ""},
           parent, std::move(label));
  const std::size_t above = leaf | (std::size_t{1} << level);
  add_symmetric(fields, inputs, diagram, level + 1, question.yes_is_left ? leaf : above, own, "yes");
  add_symmetric(fields, inputs, diagram, level + 1, question.yes_is_left ? above : leaf, own, "no");
}

}  // namespace

bool is_symmetric(const Record& fields) { return optional_field(fields, "depths") != nullptr; }

Diagram tree_top(const Record& fields, const Features& inputs) {
  if (!is_symmetric(fields)) return NodeTree(fields, inputs).draw();
  Diagram diagram;
  add_symmetric(fields, inputs, diagram, 0, 0, std::nullopt, "");
  return diagram;
}

}  // namespace modelkeep::sketch
