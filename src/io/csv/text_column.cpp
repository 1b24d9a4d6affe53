#include "io/csv/text_column.h"

namespace modelkeep::csv {

TextColumn::TextColumn(const KnownText* known, const MissingSpellings& missing) {
  if (known == nullptr) return;
  takes_missing_ = known->takes_missing;
  is_document_ = known->is_document;
  if (known->holds_hash_of) hashed_ = known;
  for (const Tensor& texts : known->texts) {
    for (const std::string& text : texts.values<std::string>()) {
      if (without_padding(text) != text || missing.in_text(without_padding(text))) exceptions_.insert(text);
    }
  }
}

/// The cell as it is written, unless the model holds no such category but holds another reading of it: the
/// cell without its spaces, or the integer that it spells in another way, such as 7.0, or True for 1.
std::string_view TextColumn::read_hashed(std::string_view padded, std::string_view cell) const {
  std::string_view integer = cell;
  if (cell == "True" || cell == "true" || cell == "TRUE") integer = "1";
  if (cell == "False" || cell == "false" || cell == "FALSE") integer = "0";
  if (cell.ends_with(".0") && cell.find_first_not_of("-0123456789") == cell.size() - 2)
    integer.remove_suffix(2);
  if (padded == integer) return padded;
  for (const std::string_view reading : {padded, cell, integer}) {
    if (hashed_->holds_hash_of(reading)) return reading;
  }
  return padded;
}

std::optional<std::string_view> TextColumn::read(const Row& row, std::size_t position,
                                                 const MissingSpellings& missing) const {
  const std::string_view cell = row[position];
  if (is_document_) {
    // Only a model that fills missing documents has any, and then "NA" is one only if the user says so.
    const std::string_view padded = row.padded(position);
    const bool is_missing =
        padded.empty() ? !row.is_quoted(position) : missing.are_chosen() && missing.in_text(padded);
    return takes_missing_ && is_missing ? std::nullopt : std::optional(padded);
  }
  if (hashed_ != nullptr) return read_hashed(row.padded(position), cell);
  if (!exceptions_.empty()) {
    const std::string_view padded = row.padded(position);
    // If the model knows both the empty text and a missing value, quotes tell them apart, as they do for
    // polars and PostgreSQL.
    if (padded.empty() && takes_missing_ && !row.is_quoted(position)) return std::nullopt;
    if (exceptions_.contains(padded)) return padded;
    if (exceptions_.contains(cell)) return cell;
  }
  return missing.in_text(cell) ? std::nullopt : std::optional(cell);
}

}  // namespace modelkeep::csv
