#include "modelkeep/json_lines.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <limits>
#include <sstream>

#include "modelkeep/scorer.h"
#include "support/checks.h"
#include "support/models.h"

namespace modelkeep {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

/// Gives its text a few bytes at a time, as a slow pipe does.
class Trickle final : public std::streambuf {
 public:
  Trickle(std::string text, std::size_t step) : text_(std::move(text)), step_(step) {}
  [[nodiscard]] std::size_t given() const { return given_; }

 private:
  int_type underflow() override {
    if (given_ == text_.size()) return traits_type::eof();
    char* const begin = text_.data() + given_;
    given_ = std::min(given_ + step_, text_.size());
    setg(begin, begin, text_.data() + given_);
    return traits_type::to_int_type(*begin);
  }

  std::string text_;
  std::size_t step_;
  std::size_t given_ = 0;
};

Model doubling() {
  return {"linear_regressor",
          {{"coefficients", Tensor(std::vector{2.0})}, {"inputs", Tensor(std::vector<std::string>{"a"})}}};
}

std::vector<std::string> replies_to(std::istream& input, const Model& model,
                                    const ScorerOptions& options = {}) {
  Scorer scorer(model, options);
  std::vector<std::string> replies;
  JsonLinesReader(input, "requests", {.inputs = model.inputs()}).serve(scorer, [&](std::string_view lines) {
    replies.emplace_back(lines);
  });
  return replies;
}

TEST(JsonLinesReader, GivesTheRowsAboveABadLineAndThenKeepsRefusing) {
  std::istringstream input(
      "{\"a\": 1, \"t\": \"x\"}\n\n{\"t\": null, \"a\": 2}\n{\"a\": 3, \"t\": 4}\n[5, \"y\"]\n");
  JsonLinesReader reader(input, "rows", {.inputs = {.columns = {{"a"}, {"t", ColumnType::text}}}});
  const Table rows = reader.next();
  EXPECT_THAT(rows.at("a").values.to_doubles(), ElementsAre(1, 2));
  EXPECT_THAT(rows.at("t").missing, ElementsAre(false, true));
  EXPECT_STREQ(reader.locate(InvalidCell("too big", 1, 0)).what(), "rows: line 3, key \"a\": too big");
  for (int call = 0; call < 2; ++call) {
    EXPECT_EQ(testing::error_of<InvalidInput>([&] { return reader.next(); }),
              "rows: line 4, key \"t\": expected a string, found the number 4");
  }
}

TEST(JsonLinesReader, ReadsNoFurtherThanTheLinesThatItGives) {
  Trickle bytes("[1]\n[2]\n", 1);
  std::istream input(&bytes);
  JsonLinesReader reader(input, "rows", {.inputs = doubling().inputs()});
  EXPECT_EQ(reader.next().rows(), 1);
  EXPECT_EQ(bytes.given(), 4);
}

TEST(JsonLinesReader, ServesWaitingLinesTogetherAndTheSameHoweverTheyArrive) {
  const std::string requests = "\xef\xbb\xbf{\"a\": 1}\r\n[NaN]\n\n[2]\n{\"a\": \"é\"}\n[3]";
  std::istringstream whole(requests);
  const std::vector<std::string> together = replies_to(whole, doubling());
  // Only the end of the input shows that the last line is complete.
  ASSERT_EQ(together.size(), 2);
  EXPECT_THAT(together[0], HasSubstr("found a blank line\"}\n{\"prediction\":4.0}\n{\"error\":\"line 5"));
  EXPECT_EQ(together[1], "{\"prediction\":6.0}\n");
  for (std::size_t step = 1; step < requests.size(); ++step) {
    Trickle bytes(requests, step);
    std::istream input(&bytes);
    std::string replies;
    for (const std::string& reply : replies_to(input, doubling())) replies += reply;
    EXPECT_EQ(replies, together[0] + together[1]) << step;
  }
}

TEST(JsonLinesReader, ServesEveryKindAsAScorerAnswersItsTable) {
  std::size_t served = 0;
  for (const auto& [name, model] : testing::models_of_every_kind()) {
    const std::optional<Table> rows = testing::rows_for(model, 5);
    if (!rows || model.methods().empty() || rows->rows() == 0) continue;
    std::vector<Column> columns = rows->columns();
    for (std::size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].name.empty()) columns[i].name = std::to_string(i);
    }
    const std::string requests = to_json_lines(Table(columns));
    std::istringstream file(requests);
    JsonLinesReader reader(file, name, {.inputs = model.inputs()});
    std::string expected;
    try {
      Scorer scorer(model);
      for (Table block = scorer.next(&reader); block.rows() > 0; block = scorer.next(&reader))
        expected += to_json_lines(block);
    } catch (const Error&) {
      // Some models refuse made-up rows.
      continue;
    }
    std::istringstream pipe("bad\n" + requests);
    std::string replies;
    for (const std::string& reply : replies_to(pipe, model)) replies += reply;
    EXPECT_EQ(replies.substr(replies.find('\n') + 1), expected) << name;
    ++served;
  }
  EXPECT_GT(served, 50);
}

TEST(JsonLinesReader, RefusesToServeWithAScorerThatGenerates) {
  const Model& model = testing::models_of_every_kind().at("v1/esn.safetensors");
  std::istringstream input(to_json_lines(testing::rows_for(model, 1).value()));
  EXPECT_THAT(testing::error_of<InvalidInput>([&] { return replies_to(input, model, {.steps = 2}); }),
              HasSubstr("cannot serve"));
}

TEST(JsonLinesWriter, WritesOnlyWhatAnyReaderOfJsonTakes) {
  constexpr double endless = std::numeric_limits<double>::infinity();
  const Table table({{"id", Tensor(std::vector<std::string>{"7", "[1]", ""}), {false, false, true}},
                     {"x", Tensor(std::vector{-endless, std::numeric_limits<double>::quiet_NaN(), 1e21})},
                     {"x", Tensor(std::vector{0.1F, -0.0F, 3.0F})},
                     {"x.1", Tensor(std::vector<std::uint8_t>{0, 1, 255})},
                     {"\n", Tensor(std::vector<std::string>{"\xff", "\x7f\u2028", "é\\"})}});
  EXPECT_EQ(to_json_lines(table, 1), R"({"id":7,"x":-1e999,"x.1":0.1,"x.1.1":0,"\u000a":"\\xff"})"
                                     "\n"
                                     R"({"id":[1],"x":null,"x.1":-0.0,"x.1.1":1,"\u000a":"\u007f\u2028"})"
                                     "\n"
                                     R"({"id":null,"x":1e+21,"x.1":3.0,"x.1.1":255,"\u000a":"é\\"})"
                                     "\n");
}

}  // namespace
}  // namespace modelkeep
