#include "fuzz/text_targets.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <sstream>
#include <string>
#include <vector>

#include "core/text.h"
#include "core/times.h"
#include "fuzz/exercise.h"
#include "modelkeep/csv.h"
#include "models/text/token_pattern.h"
#include "support/models.h"
#include "support/slow_pipe.h"

namespace modelkeep::fuzz {
namespace {

Table read_table(std::string_view text, const CsvOptions& options) {
  std::istringstream stream{std::string(text)};
  return CsvReader(stream, "table", options).rest();
}

const Model& frozen(const std::string& name) {
  return testing::models_of_every_kind().at("v1/" + name + ".safetensors");
}

CsvOptions options_for(const Model& model) {
  return {.columns = model.inputs().columns, .number_columns = model.inputs().width};
}

const std::vector<Model>& vectorizers() {
  static const std::vector<Model> models{frozen("text_vectorizer"), frozen("text_vectorizer-hashed"),
                                         frozen("text_vectorizer-characters"), frozen("pipeline-text")};
  return models;
}

const CsvOptions& way_to_read(Input input) {
  static const std::vector<CsvOptions> ways{
      {},
      {.number_columns = 0},
      {.number_columns = 2},
      {.columns = {{"2"}}, .verbatim = {"1"}},
      {.columns = {{"x"}}, .other_numbers = true},
      {.columns = {{"a", ColumnType::text}, {"b"}}, .read_from = {"y", "1"}},
      {.separator = ';', .decimal_mark = ',', .has_header = true, .missing = {{"?"}}},
      {.has_header = false},
      options_for(frozen("pipeline")),
      options_for(frozen("standard_scaler-dates")),
      options_for(frozen("text_vectorizer")),
  };
  return ways[position_for(input, ways.size())];
}

/// The rows as CSV, taken a block at a time as a program that waits for each answer would.
std::string rows_of_pipe(std::string_view text, CsvOptions options) {
  std::vector<std::string> lines;
  for (std::size_t size = 0; !text.empty(); text.remove_prefix(size)) {
    size = std::min(text.find('\n'), text.size() - 1) + 1;
    lines.emplace_back(text.substr(0, size));
  }
  testing::SlowPipe pipe(std::move(lines));
  std::istream stream(&pipe);
  options.as_rows_arrive = true;
  CsvReader reader(stream, "table", options);
  std::string rows;
  for (Table block = reader.next(); block.rows() > 0; block = reader.next()) rows += to_csv(block, false);
  return rows;
}

}  // namespace

bool parse_csv(Input input) {
  return attempt([&] { return read_table(text_of(input), way_to_read(input)); });
}

bool parse_csv_pipe(Input input) {
  const CsvOptions& options = way_to_read(input);
  std::string arrived;
  if (!attempt([&] { arrived = rows_of_pipe(text_of(input), options); })) return false;
  std::string whole;
  require(attempt([&] { whole = to_csv(read_table(text_of(input), options), false); }) && whole == arrived,
          "a pipe gives the rows that a file does, or else an error");
  return true;
}

void run_csv(Input input) {
  const Model& pipeline = frozen("pipeline");
  attempt([&] { return pipeline.predict(read_table(text_of(input), options_for(pipeline))); });
  attempt([&] { return to_csv(read_table(text_of(input), {.columns = {{"2"}}, .verbatim = {"1"}})); });
  attempt([&] { return to_csv(read_table(text_of(input), {})); });

  Table numbers;
  if (!attempt([&] { numbers = read_table(text_of(input), {.number_columns = 0}); })) return;
  const std::vector<double> values = numbers.to_matrix().to_doubles();
  // A row with nothing in it is an empty row to the reader.
  if (values.empty() || std::ranges::any_of(values, [](double value) { return std::isnan(value); })) return;
  const Table again =
      read_table(to_csv(numbers, false), {.separator = ',', .decimal_mark = '.', .has_header = false});
  require(again.to_matrix() == numbers.to_matrix(), "written numbers read back exactly");
}

bool parse_time(Input input) {
  return std::ranges::any_of(std::array{false, true}, [&](bool is_duration) {
    const TimeInput time{.unit = {is_duration, 1000}, .missing = 0};
    return attempt(
        [&] { require(std::isfinite(time.of_text(text_of(input))), "a time is a finite number"); });
  });
}

bool parse_token_pattern(Input input) {
  // A pattern may take exponential time until its budget is spent, which a longer document would often allow.
  constexpr std::size_t longest_document = 12;
  const Titled titled(input);
  const std::string_view document = text_of(titled.rest).substr(0, longest_document);
  const Record record{{"token_pattern", std::string(titled.title)}};
  return attempt([&] {
    Fields fields(record);
    text::TokenPattern::Workspace workspace;
    text::TokenPattern(fields).find_all(document, workspace, [&](std::size_t begin, std::size_t end) {
      require(begin <= end && end <= document.size(), "a token lies in its document");
    });
  });
}

bool parse_document(Input input) {
  const Model& model = vectorizers()[position_for(input, vectorizers().size() - 1)];
  const bool answers = attempt([&] { return model.transform(std::vector{std::string(text_of(input))}); });
  require(!answers || is_utf8(text_of(input)), "only UTF-8 is read as a document");
  return answers;
}

void run_documents(Input input) {
  for (const Model& model : vectorizers())
    attempt(
        [&] { return model.run(model.methods().front(), read_table(text_of(input), options_for(model))); });
}

}  // namespace modelkeep::fuzz
