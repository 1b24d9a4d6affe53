#pragma once

#include "fuzz/targets.h"

namespace modelkeep::fuzz {

/// Reads a classical model as the one type that its first line names, such as "KNN:i32 0.14". That is many
/// times quicker than trying every type, as the format itself must.
bool parse_rustyml_type(Input input);
bool parse_rustyml_json(Input input);
bool parse_sidecar_text(Input input);

void run_rustyml(Input input);
void run_rustyml_json(Input input);
void run_rustyml_network(Input input);
/// Loads a model with the bytes beside it, as its sidecar and then in the journal of a save.
void run_sidecar(Input input);

}  // namespace modelkeep::fuzz
