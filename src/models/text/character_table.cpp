#include "models/text/character_table.h"

#include <fmt/format.h>

#include "models/classical/learned.h"

namespace modelkeep::text {

CharacterTable::CharacterTable(Fields& fields, std::string_view name, std::int32_t least, std::int32_t most) {
  const auto cells = fields.tensor(name, DType::i32, {any_extent, 2}).values<std::int32_t>();
  if (cells.empty() || cells[0] != 0) fields.fail(name, "the first run must start at code point 0");
  for (std::size_t i = 0; i < cells.size(); i += 2) {
    if (i > 0 && (cells[i] <= firsts_.back() || cells[i] > last_code_point))
      refuse_element(fields, name, i, "a code point above the one before");
    if (cells[i + 1] < least || cells[i + 1] > most)
      refuse_element(fields, name, i + 1, fmt::format("a number from {} to {}", least, most));
    firsts_.push_back(cells[i]);
    numbers_.push_back(cells[i + 1]);
  }
  for (std::size_t index = 0; std::ssize(listed_) < listed_count; ++index)
    listed_.resize(std::min(run(index).last + 1, listed_count), numbers_[index]);
}

}  // namespace modelkeep::text
