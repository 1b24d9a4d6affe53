#pragma once

// The one place that decides which column of a table a name stands for. CSV files, Arrow streams, Tables and
// Python's data frames all come here, so that they cannot disagree.

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/times.h"
#include "modelkeep/table.h"

namespace modelkeep {

/// What a model knows of the text in one of its input columns; see ColumnSpec::known.
struct KnownText {
  /// Vectors of text: the categories of each encoder that reads the column, and any imputer's marker.
  std::vector<Tensor> texts = {};
  /// Whether a missing cell means something to the model, because it fills it or has a code for it.
  bool takes_missing = false;
  /// The model's name for the column, if that is a number such as "2", which must not be taken for a
  /// position.
  std::string numeric_name = {};
  /// Set if the model keeps only the hashes of its categories. It tells whether a text is known to be one.
  /// Such a column has no missing cells, and may be given integers, which stand for their decimal text.
  std::function<bool(std::string_view)> holds_hash_of = {};
  /// Set if the column takes numbers that stand for dates or durations, and so may be given those.
  std::optional<TimeInput> time = {};
  /// Whether the model reads the column as free text. Any cell is then a document, exactly as it is written.
  bool is_document = false;
};

[[nodiscard]] inline bool holds_documents(const ColumnSpec& column) {
  return column.known && column.known->is_document;
}

/// Null unless the column takes dates or durations.
[[nodiscard]] inline const TimeInput* time_of(const ColumnSpec& column) {
  return column.known && column.known->time ? &*column.known->time : nullptr;
}

/// Whether these columns are to be found by name. One of the names may be empty, as polars leaves that of an
/// unheaded index.
[[nodiscard]] bool has_names(std::span<const ColumnSpec> columns);

/// The text without the spaces and tabs around it, which is how the CSV reader gives a cell.
[[nodiscard]] std::string_view without_padding(std::string_view text);

/// A heading as it is compared when none matches exactly: without letter case, padding or a leading "#".
[[nodiscard]] std::string loose_heading(std::string_view heading);
/// The same with underscores for spaces, as some libraries store names. It is tried last.
[[nodiscard]] std::string underscored_heading(std::string_view heading);

/// Looks names up among a table's headings.
class ColumnFinder {
 public:
  /// `model_columns` are the inputs of the model that the table is for, if there is one. Both arguments must
  /// outlive the finder.
  ColumnFinder(std::span<const std::string> headings, std::span<const ColumnSpec> model_columns);

  /// The positions of the columns that `name` could stand for: those headed exactly so, or else the unheaded
  /// or repeated column that pandas would give this name, or else those whose headings match loosely.
  [[nodiscard]] std::vector<std::size_t> find(std::string_view name);

 private:
  [[nodiscard]] std::vector<std::size_t> find_renamed(std::string_view name) const;
  [[nodiscard]] std::vector<std::size_t> find_unheaded(std::string_view name) const;
  using LooseIndex = std::unordered_map<std::string, std::vector<std::size_t>>;
  using LooseForm = std::string (*)(std::string_view);
  [[nodiscard]] std::vector<std::size_t> find_loosely(std::string_view name, LooseForm form,
                                                      std::optional<LooseIndex>& index) const;
  [[nodiscard]] LooseIndex index_headings(LooseForm form) const;

  std::span<const std::string> headings_;
  std::span<const ColumnSpec> model_columns_;
  std::unordered_map<std::string_view, std::vector<std::size_t>> exact_;
  /// Filled on first use, since most tables have the exact names.
  std::optional<LooseIndex> loose_;
  std::optional<LooseIndex> underscored_;
};

/// Throws ShapeMismatch unless `found` is the `expected` number of values in a row, where that is known.
void expect_row_width(std::size_t found, std::optional<std::size_t> expected);

}  // namespace modelkeep
