#pragma once

// The part of XGBoost's document that holds what a model learned, made from the fields of a valid tree model.

#include <string_view>

#include "core/fields.h"

namespace modelkeep::xgboost {

/// The `model` of a gbtree booster, without the names of categories.
[[nodiscard]] Record forest_document(Fields& fields);
/// The `model` of a gblinear booster, whose biases are the model's baseline.
[[nodiscard]] Record linear_document(Fields& fields);

/// Throws UnsupportedFormat: XGBoost's files cannot hold this field as it is.
[[noreturn]] void refuse_field(std::string_view name);

}  // namespace modelkeep::xgboost
