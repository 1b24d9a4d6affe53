#include "io/csv/splitter.h"

#include <gmock/gmock.h>

#include <array>
#include <random>
#include <string>

#include "modelkeep/error.h"

namespace modelkeep::csv {
namespace {

/// All that a reader can learn of the row at the start of `text`.
std::string first_row(std::string_view text, char separator, Row& row) {
  try {
    if (Splitter(separator, false).split(text, true, row) == 0) return "no row";
  } catch (const InvalidInput& error) {
    return error.what();
  }
  std::string found = std::to_string(row.is_comment()) + std::to_string(row.has_doubtful_escape());
  for (std::size_t column = 0; column < row.size(); ++column)
    found.append(row.is_quoted(column) ? "<q" : "<")
        .append(row[column])
        .append("|")
        .append(row.padded(column));
  return found;
}

// A line with no end is always split a character at a time, and most others 64 bytes at a time.
TEST(Splitter, GivesTheSameCellsWithAndWithoutALineEnd) {
  const std::array<std::string, 12> cells = {"",      "7",    " a ",    "\"b\"",      "\"c,;\td\"", "\"\"",
                                             "é\xff", "e\"f", " \"g\"", "\"h\"\"i\"", "\"j\" k",    "# l"};
  std::mt19937 random(5);  // NOLINT(*-msc32-c,*-msc51-cpp,*-random-generator-seed)
  Row row;
  for (int trial = 0; trial < 4000; ++trial) {
    const char separator = std::array{',', ';', '\t', no_separator}.at(random() % 4);
    // The first cell moves the others across the ends of those 64 bytes.
    std::string line(1 + (random() % 140), 'x');
    const std::size_t choices = trial % 2 == 0 ? 8 : cells.size();
    for (std::size_t count = random() % 12; count > 0 && separator != no_separator; --count)
      line += separator + cells.at(random() % choices);
    const std::string expected = first_row(line, separator, row);
    for (const char* rest : {"\n", "\r\n", "\r\"next\",1\n", "\n,\",\n"})
      ASSERT_EQ(first_row(line + rest, separator, row), expected) << line;
  }
}

TEST(Splitter, KeepsALineEndInsideQuotesAtEveryDistance) {
  Row row;
  for (std::size_t length = 0; length < 140; ++length) {
    const std::string cell = std::string(length, 'x') + "\n,y";
    const std::string line = "1,\"" + cell + "\",2\n";
    ASSERT_EQ(Splitter(',', false).split(line + "3,4,5\n", false, row), line.size());
    EXPECT_THAT((std::array{row[0], row[1], row[2]}), ::testing::ElementsAre("1", cell, "2"));
  }
}

}  // namespace
}  // namespace modelkeep::csv
