#pragma once

#include <memory>

#include "models/pipeline/step.h"

namespace modelkeep::pipeline {

/// Makes a model of the outermost step, whose `fields` these are.
[[nodiscard]] std::unique_ptr<Predictor> predictor_of(StepPointer step, Fields& fields);

}  // namespace modelkeep::pipeline
