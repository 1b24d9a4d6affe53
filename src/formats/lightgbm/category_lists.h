#pragma once

// LightGBM's Python package saves a list of categories for each column of pandas' category dtype, in the
// order of the columns, but does not say which columns those were. This works that out from the header's
// `feature_infos`, which shows for each column the codes or the range of numbers that training met.

#include <span>
#include <string>
#include <string_view>

#include "formats/boosting/boosted_model.h"
#include "formats/lightgbm/sections.h"

namespace modelkeep::lightgbm {

/// A `type` option that starts so lists the columns, by name or by position from 0, with commas between.
inline constexpr std::string_view stated_columns_prefix = "categories:";

/// `names` has the name of every feature. Throws StructureMismatch if the lists fit the columns in several
/// ways or in none, and `type` does not settle it.
[[nodiscard]] boosting::Categories read_category_lists(const Sections& file,
                                                       std::span<const std::string> names,
                                                       std::string_view type);

}  // namespace modelkeep::lightgbm
