#pragma once

// What the decoders of boosted trees share: the last step, from the trees and the file's names to a Model.
// Trees split on a category's code. If the file also names the categories, the model becomes a pipeline whose
// first step turns names into codes and leaves the other columns, and the order of all, as they are.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/model.h"

namespace modelkeep::boosting {

/// For each column that has them, its categories in the order of their codes, as f64 or text.
using Categories = std::map<std::size_t, Tensor>;

struct BoostedModel {
  /// The kind and fields of the trees, without `inputs` and `origin`.
  std::string kind = {};
  Record trees = {};
  /// Empty if the columns have no names.
  std::vector<std::string> inputs = {};
  Categories categories = {};
  /// Whether a category that the file does not name counts as missing. Otherwise it is refused.
  bool unseen_is_missing = false;
  Record origin = {};
};

/// The `type` option that asks for a model that takes codes, whatever names the file has for them.
[[nodiscard]] bool asks_for_codes(std::string_view type);
/// The end of a message about names that cannot be used.
inline constexpr std::string_view codes_hint =
    "to give codes in place of names, set the `type` option to codes (--as codes in the command)";

/// Throws UnsupportedFormat for a classifier that knows only one class, as `field` shows.
[[noreturn]] void refuse_one_class(std::string field);

/// Sets what every boosted sum has: the number of features, the baseline, and a side for missing values.
void describe_sum(Record& trees, std::size_t features, std::vector<double> baseline);
/// The labels 0 to `count` - 1.
[[nodiscard]] Tensor numbered_classes(std::size_t count);

[[nodiscard]] Model assemble(BoostedModel parts);
/// Undoes `assemble`. Empty if the model has another structure than it makes.
[[nodiscard]] std::optional<BoostedModel> take_apart(const Model& model);

/// Format::apply_type for the models that came from `format`. A decoder that has acted on another type itself
/// records it as `origin.stated_type`.
[[nodiscard]] std::optional<Model> apply_type(std::string_view format, const Model& model,
                                              std::string_view type);

}  // namespace modelkeep::boosting
