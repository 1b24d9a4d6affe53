// The Python tests compare these kinds with scikit-learn. These check what only a forged or hand-made model
// can hold, and run the same code under the sanitizers.

#include <gmock/gmock.h>

#include <sstream>

#include "modelkeep/csv.h"
#include "modelkeep/file.h"
#include "models/text/murmur_hash.h"
#include "support/checks.h"
#include "support/files.h"

namespace modelkeep {
namespace {

using ::testing::ElementsAre;
using testing::error_of;
using ::testing::HasSubstr;
using Texts = std::vector<std::string>;

Tensor runs(std::vector<std::int32_t> cells) {
  const Shape shape{cells.size() / 2, 2};
  return {std::move(cells), shape};
}

/// Its tokens are whatever lies between spaces.
Record counting(const Texts& vocabulary) {
  return {{"symbols", runs({0, 1, ' ', 0, ' ' + 1, 1})}, {"vocabulary", vocabulary}};
}

std::vector<double> counts(const Record& fields, const Texts& documents) {
  return Model("text_vectorizer", fields).transform(documents).to_doubles();
}

std::string refusal(const Record& fields) {
  return error_of([&] { return Model("text_vectorizer", fields); });
}

/// The frozen vectorizer has Python's tables, and strips accents.
Record with_pythons_tables(const Texts& vocabulary) {
  const Record frozen = load(testing::fixture_path("portable/v1/text_vectorizer.safetensors")).fields();
  Record fields = counting(vocabulary);
  for (const char* name : {"lowercase", "casing", "accents"}) fields.set(name, frozen.at(name));
  return fields;
}

TEST(TextVectorizer, TellsApartTermsOfEveryLength) {
  Texts terms;
  for (std::size_t size = 1; size <= 20; ++size) {
    terms.emplace_back(size, 'a');
    for (std::size_t changed = 0; changed < size; ++changed) terms.emplace_back(size, 'a')[changed] = '\0';
  }
  const std::vector<double> found = counts(counting(terms), terms);
  for (std::size_t i = 0; i < found.size(); ++i)
    ASSERT_EQ(found[i], i % (terms.size() + 1) == 0 ? 1 : 0) << i;
}

TEST(TextVectorizer, CountsAlikeInShortAndLongDocuments) {
  std::string repeated;
  for (int i = 0; i < 1000; ++i) repeated += "b a b ";
  EXPECT_THAT(counts(counting({"a", "b", "b a", "c"}).set("max_n", 2), {"b a b", repeated, "", "c"}),
              ElementsAre(1, 2, 1, 0, 1000, 2000, 1000, 0, 0, 0, 0, 0, 0, 0, 0, 1));
}

TEST(TextVectorizer, LowersAndStripsAsPythonDoes) {
  EXPECT_THAT(counts(with_pythons_tables({"οδος", "σ", "σας'", "iz", "fine"}), {"ΟΔΌΣ Σ ΣΑΣ' İZ ﬁné"}),
              ElementsAre(1, 1, 1, 1, 1));
}

TEST(TextVectorizer, RefusesBytesThatAreNotUtf8) {
  for (const char* bad : {"\x80", "a\xc3", "\xed\xa0\x80", "\xf4\x90\x80\x80"}) {
    EXPECT_THAT(error_of<InvalidCell>([&] { return counts(counting({"a"}), {"a", bad}); }),
                HasSubstr("expected a document in UTF-8"));
  }
}

TEST(TextVectorizer, RefusesToDecomposeACharacterThatUtf8procDoesNotKnow) {
  const Record fields = counting({"a"}).set("accents", runs({0, 0, 0x80000, 2}));
  EXPECT_THAT(error_of<InvalidCell>([&] { return counts(fields, {"\U00080000"}); }),
              HasSubstr("cannot strip the accents from U+80000"));
}

TEST(TextVectorizer, RefusesTablesThatCouldLeadOutOfBounds) {
  EXPECT_THAT(refusal(counting({"a"}).set("symbols", runs({1, 1}))), HasSubstr("start at code point 0"));
  EXPECT_THAT(refusal(counting({"a"}).set("symbols", runs({0, 1, 0, 0}))), HasSubstr("above the one before"));
  EXPECT_THAT(refusal(counting({"a"}).set("symbols", runs({0, 3}))), HasSubstr("from 0 to 2"));
  for (const std::int32_t offset : {-'B', 0xD800, 0x10FFFF}) {
    EXPECT_THAT(refusal(with_pythons_tables({"a"}).set("lowercase", runs({0, 0, 'A', offset, 'B', 0}))),
                HasSubstr("leads to other characters"));
  }
  EXPECT_THAT(refusal(with_pythons_tables({"a"}).set("casing", runs({0, 2}))), HasSubstr("capital sigma"));
  EXPECT_THAT(refusal(counting({"a", "b", "a"})), HasSubstr("vocabulary[2]"));
  EXPECT_THAT(refusal(counting({"a"}).set("max_n", 129)), HasSubstr("max_n"));
}

TEST(TextVectorizer, RefusesPatternsThatReachBeyondItsSymbols) {
  for (const char* pattern : {"(", "(.)(.)", "(.)\\1", "(*UTF).", "(*UCP)\\w"})
    EXPECT_THAT(refusal(counting({"a"}).set("token_pattern", pattern)), HasSubstr("token_pattern"));
}

TEST(TextVectorizer, EndsOnAnyPattern) {
  const std::string document = "ab ab";
  for (const char* pattern :
       {"", "(?R)", ".\\K", "(?<=.(*ACCEPT).)", "(?<=(.(*ACCEPT).))", "(?=(.*))", "(*SKIP)"}) {
    SCOPED_TRACE(pattern);
    try {
      EXPECT_LE(counts(counting({""}).set("token_pattern", pattern), {document}).at(0), document.size() + 1);
    } catch (const InvalidInput& error) {
      EXPECT_THAT(error.what(), ::testing::ContainsRegex("token.pattern"));
    }
  }
}

TEST(TextVectorizer, ReadsItsDocumentsFromCsvAsTheyAre) {
  const Model model("text_vectorizer", counting({"NA", "007", "#"}).set("inputs", Texts{"text"}));
  std::istringstream file("text\nNA\n\n007\n# NA\n");
  const Table rows = CsvReader(file, "file", {.columns = model.inputs().columns}).rest();
  EXPECT_THAT(model.transform(rows).to_doubles(), ElementsAre(1, 0, 0, 0, 0, 0, 0, 1, 0, 1, 0, 1));
}

TEST(MurmurHash, GivesTheValuesOfScikitLearn) {
  EXPECT_EQ(text::murmur_hash(""), 0);
  EXPECT_EQ(text::murmur_hash("foo"), -156908512);
  EXPECT_EQ(text::murmur_hash("The quick brown fox jumps over the lazy dog"), 0x2e4ff723);
}

}  // namespace
}  // namespace modelkeep
