#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <unordered_set>

#include "core/column_match.h"
#include "io/csv/cells.h"
#include "io/csv/splitter.h"

namespace modelkeep::csv {

/// Reads the cells of one text column. A cell normally loses its outer spaces, and is missing if it is
/// spelled like NA. But if the model holds that very text as a category, the cell is that category. For a
/// model that keeps only the hashes of its categories, no cell is missing. A document is taken as it is
/// written.
///
/// Several threads read one, so it has lines of the cache to itself, which no thread writes to.
class alignas(128) TextColumn {
 public:
  /// `known` is null if the column is not for a model, and otherwise must outlive this.
  TextColumn(const KnownText* known, const MissingSpellings& missing);

  /// Whether `read` would simply give `cell`, as it does for most. This is much quicker to see.
  [[nodiscard]] bool takes_as_it_is(std::string_view cell, const MissingSpellings& missing) const {
    return !is_document_ && hashed_ == nullptr && exceptions_.empty() && !missing.in_text(cell);
  }
  /// The text of a cell, or nothing if it is missing.
  [[nodiscard]] std::optional<std::string_view> read(const Row& row, std::size_t position,
                                                     const MissingSpellings& missing) const;

 private:
  [[nodiscard]] std::string_view read_hashed(std::string_view padded, std::string_view cell) const;

  /// Those of the model's texts that the normal reading would lose.
  std::unordered_set<std::string_view> exceptions_;
  bool takes_missing_ = false;
  bool is_document_ = false;
  /// Null unless the model keeps only hashes.
  const KnownText* hashed_ = nullptr;
};

}  // namespace modelkeep::csv
