#pragma once

#include "models/pipeline/step.h"

namespace modelkeep::text {

pipeline::StepPointer open_text_vectorizer(Fields& fields);
pipeline::StepPointer open_term_weights(Fields& fields);

}  // namespace modelkeep::text
