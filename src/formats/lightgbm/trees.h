#pragma once

#include <span>

#include "formats/lightgbm/sections.h"
#include "modelkeep/record.h"

namespace modelkeep::lightgbm {

/// The trees as the fields that a TreeBuilder gives.
[[nodiscard]] Record read_trees(std::span<const Section> trees);

}  // namespace modelkeep::lightgbm
