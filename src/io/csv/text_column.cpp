#include "io/csv/text_column.h"

namespace modelkeep::csv {

TextColumn::TextColumn(const KnownText* known, const MissingSpellings& missing) {
  if (known == nullptr) return;
  takes_missing_ = known->takes_missing;
  for (const Tensor& texts : known->texts) {
    for (const std::string& text : texts.values<std::string>()) {
      if (without_padding(text) != text || missing.in_text(without_padding(text))) exceptions_.insert(text);
    }
  }
}

std::optional<std::string_view> TextColumn::read(const Row& row, std::size_t position,
                                                 const MissingSpellings& missing) const {
  const std::string_view cell = row[position];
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
