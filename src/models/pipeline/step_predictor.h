#pragma once

#include <memory>

#include "models/pipeline/step.h"

namespace modelkeep::pipeline {

/// Makes a model of the outermost step, whose `fields` these are. It takes rows through all the steps a
/// block at a time, so that what lies between steps stays in cache and never grows with the input.
[[nodiscard]] std::unique_ptr<Predictor> predictor_of(StepPointer step, Fields& fields);

}  // namespace modelkeep::pipeline
