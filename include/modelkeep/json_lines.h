#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/error.h"
#include "modelkeep/export.h"
#include "modelkeep/model.h"
#include "modelkeep/table.h"
#include "modelkeep/work.h"

namespace modelkeep {

class Scorer;

/// What to read from each line of JSON Lines.
struct JsonLinesOptions {
  /// A model's `inputs()`. If they have no names, the keys of the first line are taken in their order.
  Inputs inputs = {};
  /// Keys whose values are added at the end as text, such as ids.
  std::vector<std::string> verbatim = {};
  /// Whether those values stay JSON, so that 7 and "7" still differ. If not, a string loses its quotes and
  /// null is a missing cell, which suits CSV.
  bool verbatim_as_json = false;
  /// For lines whose keys are not the model's names: the key to read for each input, in the model's order.
  std::vector<std::string> read_from = {};
  WorkOptions work = {};
};

/// Reads JSON Lines a block of rows at a time. Each line is an object with a key for each input, or an array
/// of the inputs in order. A missing value is null: a line that lacks a key is refused.
/// Throws IoError, or InvalidInput naming the line and the key.
class MODELKEEP_API JsonLinesReader final : public TableReader {
 public:
  /// The path may be a pipe, such as /dev/stdin. Nothing is read until rows are asked for.
  explicit JsonLinesReader(const std::filesystem::path& path, const JsonLinesOptions& options = {});
  /// `input` must outlive the reader; `name` stands for it in errors.
  JsonLinesReader(std::istream& input, std::string name, const JsonLinesOptions& options = {});
  ~JsonLinesReader() override;

  /// The next rows, a few megabytes at most. It waits for one line, and adds only those that have already
  /// arrived. Blank lines are skipped. The rows above a bad line are given first, and the next call throws.
  [[nodiscard]] Table next() override;
  [[nodiscard]] InvalidInput locate(const InvalidCell& error) const override;
  [[nodiscard]] std::size_t copied_columns() const noexcept override;
  /// A line counts as a Python dict does.
  [[nodiscard]] Container container() const noexcept override { return Container::data_frame; }

  /// In place of `next`: answers each line with exactly one line, in order, until the input ends. `reply`
  /// gets one or more whole lines as soon as they are ready, and should flush them. A line that cannot be
  /// read or scored, even a blank one, gets {"error": "..."} and leaves a reservoir's state as it was.
  /// Returns how many lines got an error. The scorer must not have `steps`.
  std::size_t serve(Scorer& scorer, const std::function<void(std::string_view lines)>& reply);

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// The table as JSON Lines, with an object for each row and numbers in the shortest form that reads back
/// exactly. JSON has neither NaN nor infinity, so they are written as null and 1e999. A repeated name gets a
/// suffix, as in "a.1", and so does "error", which marks a refused line. The first `json_columns` columns
/// hold text that is JSON already, as `verbatim_as_json` gives it.
[[nodiscard]] MODELKEEP_API std::string to_json_lines(const Table& table, std::size_t json_columns = 0,
                                                      const WorkOptions& work = {});

/// Writes the tables that `next` gives, until one has no rows, as one file of JSON Lines. Like `save`, it
/// leaves any old file in place unless it succeeds.
MODELKEEP_API void write_json_lines(const std::filesystem::path& path, const std::function<Table()>& next,
                                    std::size_t json_columns = 0, const WorkOptions& work = {});

}  // namespace modelkeep
