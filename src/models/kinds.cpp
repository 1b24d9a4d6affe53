#include "models/kinds.h"

#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep {

const std::vector<Kind>& all_kinds() {
  static const std::vector<Kind> kinds = [] {
    std::vector<Kind> all;
    for (const auto family : {bayes_kinds, cluster_kinds, data_kinds, decomposition_kinds, gaussian_kinds,
                              linear_kinds, mapping_kinds, neighbors_kinds, network_kinds, pipeline_kinds,
                              preprocessing_kinds, reservoir_kinds, svm_kinds, tree_kinds}) {
      for (const Kind& kind : family()) all.push_back(kind);
    }
    return all;
  }();
  return kinds;
}

const Kind& find_kind(std::string_view name) {
  for (const Kind& kind : all_kinds()) {
    if (kind.name == name) return kind;
  }
  throw UnsupportedFormat(in_quotes(name) + " is not a kind of model that this release of modelkeep knows");
}

}  // namespace modelkeep
