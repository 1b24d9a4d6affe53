#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "modelkeep/export.h"
#include "modelkeep/model.h"
#include "modelkeep/table.h"
#include "modelkeep/work.h"

namespace modelkeep {

struct ScorerOptions {
  /// The methods whose answers stand side by side in the output. If there are none, it is `predict`, or the
  /// model's first method if it has no `predict`.
  std::vector<std::string> methods = {};
  /// For a reservoir: start from the state that the model holds, not from a reset.
  bool keep_state = false;
  /// For a reservoir: run all the rows, and then give this many generated rows in place of their answers.
  std::optional<std::size_t> steps = {};
  WorkOptions work = {};
  /// For rows that may never end: warn when a column first has a category that the model never saw, as well
  /// as at the end.
  bool warn_at_once = false;
};

/// Runs a model on a table of any length, a block at a time, in a few megabytes of memory. This is the work
/// of `modelkeep predict`. A reservoir's state carries over from one block to the next.
///
///   Scorer scorer(model);
///   CsvReader rows("new.csv", {.columns = model.inputs().columns});
///   write_csv("answers.csv", [&] { return scorer.next(&rows); });
class MODELKEEP_API Scorer {
 public:
  /// Throws InvalidInput if the model lacks one of the methods, or is no reservoir and is asked to be one.
  explicit Scorer(Model model, ScorerOptions options = {});
  Scorer(const Scorer&) = delete;
  Scorer& operator=(const Scorer&) = delete;
  ~Scorer();

  /// The answers for the next rows: the reader's copied columns, and then a column for each value that the
  /// methods give, under `Model::output_names`. A table with no rows is the end, and warnings that count
  /// rows come then. Pass the same reader each time, or null to generate `steps` from the stored state.
  /// An error about a cell names it in the reader's terms. After an error, the rest of the reader's block is
  /// dropped and has not moved a reservoir's state, and a further call goes on with the next block.
  [[nodiscard]] Table next(TableReader* rows);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace modelkeep
