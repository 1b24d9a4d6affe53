// CatBoost's model files, which modelkeep reads but does not write: the binary .cbm, and JSON.

#include <algorithm>
#include <array>

#include "core/text.h"
#include "formats/catboost/saved_model.h"
#include "formats/format.h"

namespace modelkeep {
namespace catboost {
namespace {

/// CatBoost sorts its keys, so its own files start with one of the first two. Another program may not.
Match match_json(const Source& source) {
  constexpr std::array<std::string_view, 5> keys = {"ctr_data", "features_info", "model_info",
                                                    "oblivious_trees", "scale_and_bias"};
  return std::ranges::count(keys, first_key_of_json(text_of(source.head()))) > 0 ? Match::likely : Match::no;
}

Match match_file(const Source& source) {
  return std::max(match_magic(source, cbm_magic), match_json(source));
}

Decoded decode_file(const Source& source, const LoadOptions& options) {
  if (first_key_of_json(text_of(source.head())).empty())
    return {.model = to_model(read_cbm(source.bytes())), .version = "cbm"};
  const JsonDocument document =
      read_json_document(text_of(source.bytes()), JsonReals::f64, options.limits.nesting);
  return {.model = to_model(read_json(document.root())), .version = "json"};
}

}  // namespace
}  // namespace catboost

Format catboost_format() {
  return {.name = "catboost", .match = catboost::match_file, .decode = catboost::decode_file};
}

}  // namespace modelkeep
