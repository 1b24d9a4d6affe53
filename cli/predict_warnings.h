#pragma once

// What `predict` tells the user when it runs as it was asked to, but the result is easily misread.

#include <string>

#include "modelkeep/csv.h"
#include "modelkeep/model.h"
#include "modelkeep/work.h"

namespace modelkeep::cli {

/// A model without names cannot notice a table whose columns have been moved.
void warn_of_order(const CsvReader& reader, const WorkOptions& work);

/// A forecaster answers each row with a later row's value. Beside a copied date, that is easily misread.
void note_horizon(const Model& model, const WorkOptions& work);

/// The answers are CSV or JSON Lines even under a name such as out.parquet, which promises another form.
void warn_of_output_name(const std::string& output, bool as_json_lines, const WorkOptions& work);

}  // namespace modelkeep::cli
