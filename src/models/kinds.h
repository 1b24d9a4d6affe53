#pragma once

#include <string_view>
#include <vector>

#include "models/kind.h"

namespace modelkeep {

// Each family lists its own kinds.
std::vector<Kind> bayes_kinds();
std::vector<Kind> cluster_kinds();
std::vector<Kind> data_kinds();
std::vector<Kind> decomposition_kinds();
std::vector<Kind> gaussian_kinds();
std::vector<Kind> linear_kinds();
std::vector<Kind> mapping_kinds();
std::vector<Kind> neighbors_kinds();
std::vector<Kind> network_kinds();
std::vector<Kind> pipeline_kinds();
std::vector<Kind> preprocessing_kinds();
std::vector<Kind> reservoir_kinds();
std::vector<Kind> svm_kinds();
std::vector<Kind> tree_kinds();

[[nodiscard]] const std::vector<Kind>& all_kinds();
/// Throws UnsupportedFormat if there is none of that name.
[[nodiscard]] const Kind& find_kind(std::string_view name);

}  // namespace modelkeep
