#pragma once

#include "formats/pickle/translator.h"

namespace modelkeep::numpy {

/// Teaches a translator the calls with which NumPy pickles arrays, scalars and random generators. In a file
/// whose bare tensors are PyTorch's, set `tag_arrays`, so that NumPy's are marked as such.
void know_pickled_arrays(pickle::Translator& translator, bool tag_arrays);

}  // namespace modelkeep::numpy
