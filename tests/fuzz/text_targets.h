#pragma once

#include "fuzz/targets.h"

namespace modelkeep::fuzz {

bool parse_csv(Input input);
bool parse_csv_pipe(Input input);
void run_csv(Input input);

bool parse_time(Input input);

/// The first line is a pattern, and the rest a document in which to find it.
bool parse_token_pattern(Input input);

/// Gives the bytes to a frozen vectorizer as a document.
bool parse_document(Input input);
/// Gives them to every frozen vectorizer as a table of documents.
void run_documents(Input input);

}  // namespace modelkeep::fuzz
