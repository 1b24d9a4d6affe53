#pragma once

#include "formats/format.h"
#include "fuzz/targets.h"

namespace modelkeep::fuzz {

/// Has one format match and decode the bytes, and no other. Returns whether it accepted them.
bool decodes(const Format& format, Input input, const LoadOptions& options = {});

template <Format (*Make)()>
bool parse_as(Input input) {
  return decodes(Make(), input);
}
bool parse_safetensors(Input input);

/// For a format whose files must come back byte for byte.
void run_native(Input input, const Model& model, const char* format);

void run_catboost(Input input);
void run_grx(Input input);
void run_lightgbm(Input input);
void run_rclib(Input input);
void run_safetensors(Input input);
void run_xgboost(Input input);

}  // namespace modelkeep::fuzz
