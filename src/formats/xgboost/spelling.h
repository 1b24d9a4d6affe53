#pragma once

// Writes a document as XGBoost reads it. A document holds records, lists, text, integers, and vectors of
// text, of f32 and of the integer types that UBJSON has.

#include <string>

#include "io/byte_sink.h"
#include "modelkeep/record.h"

namespace modelkeep::xgboost {

void write_as_json(const Record& document, ByteSink& sink);
void write_as_ubjson(const Record& document, ByteSink& sink);

/// The shortest text that reads back as this number. It has an exponent, without which XGBoost would take a
/// whole number for an integer and refuse it.
[[nodiscard]] std::string real_text(float number);

}  // namespace modelkeep::xgboost
