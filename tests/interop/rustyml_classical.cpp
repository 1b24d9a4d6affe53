// modelkeep's side of test_rustyml_classical.py. It prints a line of JSON for each model.
//
//   build FOLDER   saves a model of each type, built from parameters, and answers the sample rows
//   open           reads jobs {path, type, release, rows, migrated} from standard input, a line each

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>
#include <string>
#include <vector>

#include "../formats/rustyml/from_parameters.h"
#include "core/text.h"
#include "io/json.h"
#include "io/json_text.h"
#include "io/source.h"
#include "modelkeep/error.h"
#include "modelkeep/file.h"

namespace {

using namespace modelkeep;

std::string json_string(std::string_view text) {
  std::string out;
  append_json_string(out, text);
  return out;
}

/// The elements in a flat list, each as a string so that every label type and NaN survive.
std::string json_list(const Tensor& tensor) {
  std::vector<std::string> items;
  for (std::size_t i = 0; i < tensor.size(); ++i) items.push_back(json_string(element_text(tensor, i)));
  return fmt::format("[{}]", fmt::join(items, ","));
}

std::string json_answers(const Model& model, const Tensor& rows) {
  std::vector<std::string> answers;
  for (const std::string& method : model.methods()) {
    if (method == "score") continue;
    const Tensor input = method == "inverse_transform" ? model.transform(rows) : rows;
    answers.push_back(fmt::format("\"{}\":{}", method, json_list(model.run(method, input))));
  }
  return fmt::format("{{{}}}", fmt::join(answers, ","));
}

void build(const std::filesystem::path& folder) {
  const Tensor rows = testing::sample_rows();
  std::size_t number = 0;
  for (const auto& [type, model] : testing::models_from_parameters()) {
    const std::filesystem::path path = folder / fmt::format("{}.bin", number++);
    save(model, path, {.format = "rustyml", .durable = false});
    fmt::print(R"({{"type":"{}","path":{},"rows":{},"answers":{}}})"
               "\n",
               type, json_string(path.string()), json_list(rows), json_answers(model, rows));
  }
}

Tensor rows_of(const List& rows) {
  std::vector<double> values;
  for (const Value& row : rows) {
    for (const Value& value : row.list()) values.push_back(value.number());
  }
  return testing::matrix(rows[0].list().size(), std::move(values));
}

std::string open(const Record& job) {
  const std::filesystem::path path = job.at("path").text();
  const Source source = Source::open(path);
  const Bytes bytes(source.bytes().begin(), source.bytes().end());
  const SaveOptions rustyml{.format = "rustyml"};

  const Model unhinted = load(path);
  const bool kept = save_to_bytes(unhinted, rustyml) == bytes &&
                    save_to_bytes(load(save_to_bytes(unhinted)), rustyml) == bytes;
  const Model model = load(path, {.version = job.at("release").text(), .type = job.at("type").text()});
  save(model, job.at("migrated").text(), {.version = "0.14", .durable = false});
  return fmt::format(R"({{"recognised":"{}","bytes_kept":{},"answers":{}}})",
                     unhinted.fields().at("origin").record().at("type").text(), kept,
                     json_answers(model, rows_of(job.at("rows").list())));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 3 && std::string_view(argv[1]) == "build") {
    build(argv[2]);
    return 0;
  }
  if (argc != 2 || std::string_view(argv[1]) != "open") return 2;
  for (std::string line; std::getline(std::cin, line);) {
    try {
      std::cout << open(parse_json(line).record()) << '\n';
    } catch (const Error& error) {
      std::cout << R"({"error":)" << json_string(error.what()) << "}\n";
    }
  }
}
