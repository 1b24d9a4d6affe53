#include "models/kinds.h"

#include "core/text.h"
#include "modelkeep/error.h"

namespace modelkeep {

const std::vector<Kind>& all_kinds() {
  static const std::vector<Kind> kinds = [] {
    std::vector<Kind> all;
    for (const auto family : {
#ifdef HAVE_cluster_kinds
             cluster_kinds,
#endif
#ifdef HAVE_data_kinds
             data_kinds,
#endif
#ifdef HAVE_decomposition_kinds
             decomposition_kinds,
#endif
#ifdef HAVE_linear_kinds
             linear_kinds,
#endif
#ifdef HAVE_neighbors_kinds
             neighbors_kinds,
#endif
#ifdef HAVE_network_kinds
             network_kinds,
#endif
#ifdef HAVE_pipeline_kinds
             pipeline_kinds,
#endif
#ifdef HAVE_preprocessing_kinds
             preprocessing_kinds,
#endif
#ifdef HAVE_reservoir_kinds
             reservoir_kinds,
#endif
#ifdef HAVE_svm_kinds
             svm_kinds,
#endif
#ifdef HAVE_tree_kinds
             tree_kinds,
#endif
         }) {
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
