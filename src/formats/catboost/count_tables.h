#pragma once

#include <span>

#include "formats/catboost/saved_model.h"

namespace modelkeep::catboost {

/// The fields of a `hashed_encoder`'s table, but for those that make its key, with a statistic for each of
/// `ctrs`. They are all of this table, and there is at least one.
[[nodiscard]] Record count_table_fields(const CtrTable& table, std::span<const Ctr* const> ctrs);

/// The same for a table with no keys, whose one statistic is 0.
[[nodiscard]] Record constant_table();

}  // namespace modelkeep::catboost
