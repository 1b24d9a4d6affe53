// Stepping an echo state network.

#include <cmath>

#include "arguments.h"
#include "call.h"
#include "handle.h"
#include "modelkeep/error.h"
#include "modelkeep/esn.h"

struct modelkeep_reservoir {  // NOLINT(readability-identifier-naming)
  modelkeep::Esn esn;
};

using namespace modelkeep::c;

modelkeep_code modelkeep_reservoir_new(const modelkeep_model* model, modelkeep_reservoir** reservoir,
                                       size_t* input_count, size_t* output_count, modelkeep_report** report) {
  clear(reservoir, input_count, output_count);
  return guarded(report, [&](Call&) {
    required(reservoir, "reservoir");
    modelkeep::Esn esn(required(model, "model")->model);
    if (esn.output_width() == 0) refuse("model", "the network has no trained readout");
    // A network may be saved with a trained readout before its reservoirs have had any input.
    if (const auto width = model->model.inputs().width; width && esn.input_width() == 0)
      esn.prepare(*width, esn.output_width());
    *reservoir = new modelkeep_reservoir{std::move(esn)};
    if (input_count != nullptr) *input_count = (*reservoir)->esn.input_width();
    if (output_count != nullptr) *output_count = (*reservoir)->esn.output_width();
  });
}

modelkeep_code modelkeep_reservoir_step(modelkeep_reservoir* reservoir, const double* input,
                                        size_t input_count, double* output, size_t output_count,
                                        modelkeep_report** report) {
  return guarded(report, [&](Call&) {
    modelkeep::Esn& esn = required(reservoir, "reservoir")->esn;
    const auto values = elements(input, input_count, "input");
    // Such a value would stay in the state, and spoil every later answer.
    for (std::size_t column = 0; column < values.size(); ++column) {
      if (!std::isfinite(values[column])) throw modelkeep::InvalidCell("expected a finite number", 0, column);
    }
    esn.step(values, elements(output, output_count, "output"));
  });
}

modelkeep_code modelkeep_reservoir_reset(modelkeep_reservoir* reservoir, modelkeep_report** report) {
  return guarded(report, [&](Call&) { required(reservoir, "reservoir")->esn.reset(); });
}

void modelkeep_reservoir_free(modelkeep_reservoir* reservoir) { delete reservoir; }
