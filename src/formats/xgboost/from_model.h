#pragma once

#include "modelkeep/model.h"

namespace modelkeep::xgboost {

/// The document that XGBoost 3.4 would save for a model that came from XGBoost, with the rounds that are in
/// use. Its lists of numbers are tensors of the types that XGBoost expects in UBJSON. It warns of what
/// XGBoost's files cannot hold, and throws UnsupportedFormat if that would change the scores of ordinary
/// rows.
[[nodiscard]] Record to_document(const Model& model);

}  // namespace modelkeep::xgboost
