#include "models/kinds.h"
#include "models/preprocessing/preprocessing.h"

namespace modelkeep {

std::vector<Kind> preprocessing_kinds() {
  return {{"standard_scaler", open_standard_scaler},
          {"robust_scaler", open_robust_scaler},
          {"max_abs_scaler", open_max_abs_scaler},
          {"min_max_scaler", open_min_max_scaler},
          {"normalizer", open_normalizer}};
}

}  // namespace modelkeep
