#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "modelkeep/checkpoints.h"
#include "modelkeep/export.h"
#include "modelkeep/file.h"
#include "modelkeep/record.h"

namespace modelkeep {

struct InspectOptions {
  /// Gives the description as JSON for programs, in place of an indented tree for people.
  bool json = false;
  /// Adds each tensor's range, mean, count of non-finite values and histogram.
  bool stats = false;
  LoadOptions load = {};
  /// Gives a web page that needs no other file, no script and no network. It always has the statistics.
  bool html = false;
};

/// Describes a model file: first what `summarize` tells, then its format, settings, and the shapes and sizes
/// of its tensors. Control characters are escaped, so the text is safe to print.
///
/// Throws what `load` would. Without `stats`, though, only the header of a large set of tensors is read, so
/// damage to their data goes unnoticed; `verify` finds it.
[[nodiscard]] MODELKEEP_API std::string inspect(const std::filesystem::path& path,
                                                const InspectOptions& options = {});

/// What a caller needs to know of a model, with no list cut short: its `description`, `inputs`, `classes`,
/// `outputs`, `made_by` and `notes`, as docs/inspecting.md lists them. What is not known is null. To learn
/// which inputs may be missing it runs some made-up rows, so keep the result if you need it often.
[[nodiscard]] MODELKEEP_API Record summarize(const Model& model);

/// The same for people, as a piece of HTML to put in a page or a notebook. The model's text is escaped.
[[nodiscard]] MODELKEEP_API std::string summary_html(const Model& model);

/// A web page that plots the metrics of `list_checkpoints` by step, and marks the best, the latest and the
/// damaged. It needs no other file, no script and no network.
[[nodiscard]] MODELKEEP_API std::string checkpoints_html(const std::vector<CheckpointFile>& files,
                                                         std::string_view title, Best best = Best::lowest);

/// Writes a value as the JSON export does. The result is always valid JSON: NaN and infinity, for which JSON
/// has no numbers, become strings.
[[nodiscard]] MODELKEEP_API std::string to_json(const Value& value);

}  // namespace modelkeep
