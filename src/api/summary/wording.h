#pragma once

// A summary in words, for a terminal and for a page alike. Long lists are cut. Text from the file is left
// as it is, for whoever shows it to escape.

#include <cstddef>
#include <string>
#include <vector>

#include "api/summary/summary.h"

namespace modelkeep::summary {

/// A line of the table of inputs. Neighbours that have no names and are alike share one.
struct InputLine {
  std::string name;
  std::string type;
  /// "may be missing", "required", or empty if that is not known.
  std::string missing;
  std::string values;
};

/// A label and what stands beside it.
struct Fact {
  std::string label;
  std::string text;
};

struct Wording {
  std::vector<InputLine> inputs = {};
  /// How many inputs come after the last line.
  std::size_t more_inputs = 0;
  /// The classes or outputs, and who made the model.
  std::vector<Fact> facts = {};
  /// Their text may have several lines.
  std::vector<Fact> notes = {};
};

/// The table of inputs and the notes have about `max_lines` each, and a list has up to `max_items`.
[[nodiscard]] Wording put_in_words(const Summary& summary, std::size_t max_lines, std::size_t max_items);

/// The lines of a note's text.
[[nodiscard]] std::vector<std::string> lines_of(const std::string& text);

/// The summary as `inspect` prints it, with control characters escaped.
[[nodiscard]] std::string summary_text(const Summary& summary);
/// One such line of a label and its text.
[[nodiscard]] std::string fact_line(const Fact& fact);

}  // namespace modelkeep::summary
