#pragma once

#include <cstddef>
#include <string_view>

#include "formats/catboost/model_info.h"
#include "modelkeep/record.h"

namespace modelkeep::catboost {

/// Adds to a tree model's `fields` those that turn its `dimension` scores into answers: the link, or the
/// labels and the rule for probabilities. Returns the model's kind.
[[nodiscard]] std::string_view add_answer_fields(ModelInfo& info, std::size_t dimension, Record& fields);

}  // namespace modelkeep::catboost
