#pragma once

#include <span>

#include "formats/catboost/saved_model.h"

namespace modelkeep::catboost {

/// Adds the fields of a `hashed_encoder`'s table, but for those that make its key, with a statistic for each
/// of `ctrs`. They are all of this table, and there is at least one.
void add_count_fields(const CtrTable& table, std::span<const Ctr* const> ctrs, Record& fields);

}  // namespace modelkeep::catboost
