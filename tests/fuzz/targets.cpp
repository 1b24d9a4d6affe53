#include "fuzz/targets.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <map>
#include <optional>
#include <sstream>
#include <string>

#include "core/text.h"
#include "core/times.h"
#include "formats/format.h"
#include "formats/rustyml/release.h"
#include "formats/safetensors/by_hand.h"
#include "fuzz/array_targets.h"
#include "fuzz/arrow_target.h"
#include "fuzz/exercise.h"
#include "fuzz/forge.h"
#include "fuzz/index_target.h"
#include "modelkeep/csv.h"
#include "modelkeep/file.h"
#include "modelkeep/sequential.h"
#include "models/network/architecture.h"
#include "support/files.h"
#include "support/models.h"

namespace modelkeep::fuzz {
namespace {

using Input = std::span<const std::byte>;

std::optional<Model> try_load(Input input, const LoadOptions& options) {
  std::optional<Model> model;
  attempt([&] { model = load(input, options); });
  return model;
}

bool is_read_only(const Model& model) {
  const std::optional<rustyml::Release> release = rustyml::release_of_origin(model);
  return release && (*release <= rustyml::newest_json_release ||
                     (release->is_before_0_14() && model.kind() == "network_weights"));
}

/// For the files of old RustyML releases, which cannot be written again.
void migrate(const Model& model) {
  require(load(save_to_bytes(model)).fields() == model.fields(), "the portable file keeps every field");
  Bytes migrated;
  if (attempt([&] { migrated = save_to_bytes(model, {.format = "rustyml"}); })) {
    const LoadOptions options{.format = "rustyml", .version = "0.17", .type = origin_text(model, "type")};
    require(try_load(migrated, options).has_value(), "a migrated file opens");
  }
  exercise(model);
}

void open_native(Input input, const LoadOptions& options) {
  const std::optional<Model> model = try_load(input, options);
  if (!model) return;
  if (is_read_only(*model)) return migrate(*model);
  const Model carried = load(save_to_bytes(*model));
  require(std::ranges::equal(save_to_bytes(carried, {.format = options.format}), input),
          "a file comes back byte for byte");
  exercise(*model);
}

void open_rustyml(Input input) {
  open_native(input, {.format = "rustyml"});
  open_native(input, {.format = "rustyml", .type = input.size() % 2 == 0 ? "KNN:i32" : "KNN:char"});
  open_native(input,
              {.format = "rustyml", .type = input.size() % 2 == 0 ? "KNN:Option<i8>" : "KNN:Option<String>"});
}

void open_rustyml_json(Input input) {
  for (const LoadOptions& options :
       {LoadOptions{}, LoadOptions{.version = "0.11"}, LoadOptions{.type = "KNN:i16"}}) {
    const std::optional<Model> model = try_load(input, options);
    if (model && is_read_only(*model)) migrate(*model);
  }
}

void open_rustyml_network(Input input) {
  const std::optional<Model> model = try_load(input, {.format = "rustyml"});
  if (!model) return;
  open_native(input, {.format = "rustyml"});
  for (const char* release : {"0.14", "0.16", "0.17"}) {
    Bytes converted;
    if (!attempt([&] { converted = save_to_bytes(*model, {.format = "rustyml", .version = release}); }))
      continue;
    require(model->kind() != "network_weights" || try_load(converted, {}), "a converted network opens");
  }
}

void open_catboost(Input input) {
  if (const std::optional<Model> model = try_load(input, {.format = "catboost"})) exercise(*model);
}

/// A boosted model has no byte-exact round trip, but what is written for XGBoost must open again.
void open_boosted(Input input, const char* format) {
  for (const char* type : {"", "codes"}) {
    const std::optional<Model> model = try_load(input, {.format = format, .type = type});
    if (!model) continue;
    exercise(*model);
    Bytes written;
    const SaveOptions options{.format = "xgboost", .version = input.size() % 2 == 0 ? "json" : "ubj"};
    if (attempt([&] { written = save_to_bytes(*model, options); }))
      require(try_load(written, {}).has_value(), "a converted model opens");
    if (model->kind() != "pipeline") break;
  }
}

/// The file with a header checksum that holds, so that changes reach the description.
std::string resealed(Input input) {
  constexpr std::size_t digits_at = 47;
  std::string file(text_of(input));
  if (file.size() < digits_at + 16) return file;
  std::uint64_t length = 0;
  std::memcpy(&length, file.data(), sizeof length);
  file.replace(digits_at, 16, 16, '0');
  return file.replace(digits_at, 16, testing::hash_digits(file.substr(0, length + 8)));
}

std::optional<Model> load_and_stream(Input input, const char* format) {
  std::optional<Model> model = try_load(input, {.format = format});
  exercise_streaming(input, format, model);
  return model;
}

void open_grx(Input input) {
  (void)load_and_stream(input, "grx");
  open_native(input, {.format = "grx"});
}

void open_safetensors(Input input) {
  std::optional<Model> model = load_and_stream(input, "safetensors");
  if (!model) model = load_and_stream(bytes_of(resealed(input)), "safetensors");
  if (!model) model = try_load(input, {.format = "safetensors", .recover = true});
  if (model) exercise(*model);
}

/// An input whose first line names a fixture. The model is null if it names none.
std::pair<const Model*, Input> after_name(Input input, const std::map<std::string, Model>& models) {
  const std::size_t end = text_of(input).find('\n');
  const auto found = models.find(std::string(text_of(input).substr(0, end)));
  if (found == models.end() || end == std::string_view::npos) return {};
  return {&found->second, input.subspan(end + 1)};
}

const std::map<std::string, Model>& weights_only_fixtures() {
  static const auto models = [] {
    std::map<std::string, Model> loaded;
    for (const auto& [folder, extension] :
         {std::pair("rustyml_network", ".bin"), std::pair("grx", ".grx"),
          std::pair("rustyml_old/0.13", ".bin"), std::pair("rustyml_old/0.11", ".json")}) {
      for (const auto& path : testing::fixture_files(folder, extension)) {
        attempt([&] { loaded.emplace(path.lexically_relative(testing::fixture_path("")), load(path)); });
      }
    }
    return loaded;
  }();
  return models;
}

void attach(Input input) {
  const auto [weights, json] = after_name(input, weights_only_fixtures());
  // Other text would be taken for a path.
  if (weights == nullptr || !text_of(json).starts_with('{')) return;
  std::optional<Model> model;
  attempt([&] { model = attach_architecture(*weights, std::string(text_of(json))); });
  if (model) exercise(*model);
  attempt([&, weights = weights, json = json] {
    Sequential network = Sequential::from_architecture(std::string(text_of(json)));
    const LoadReport report = network.set_partial_weights(*weights);
    if (report.missing.empty()) exercise(network.model());
  });
}

void open_forged(Input input) {
  const auto [original, script] = after_name(input, testing::models_of_every_kind());
  if (original == nullptr) return;
  std::optional<Model> model;
  attempt([&] { model = Model(original->kind(), forge(original->fields(), script)); });
  if (model) exercise(*model);
}

Table read_table(std::string_view text, const CsvOptions& options) {
  std::istringstream stream{std::string(text)};
  return CsvReader(stream, "table", options).rest();
}

/// Gives every frozen vectorizer the bytes as a document, and as a table of them.
void read_documents(Input input) {
  for (const auto& [name, model] : testing::models_of_every_kind()) {
    if (model.kind() != "text_vectorizer") continue;
    const auto transform = [&, &vectorizer = model](const Rows& rows) { return vectorizer.transform(rows); };
    const bool answers = attempt([&] { return transform(std::vector{std::string(text_of(input))}); });
    require(!answers || is_utf8(text_of(input)), "only UTF-8 is read as a document");
    const CsvOptions options{.columns = model.inputs().columns};
    attempt([&] { return transform(read_table(text_of(input), options)); });
  }
}

void read_csv_text(Input input) {
  const Model& pipeline = testing::models_of_every_kind().at("v1/pipeline.safetensors");
  attempt(
      [&] { return pipeline.predict(read_table(text_of(input), {.columns = pipeline.inputs().columns})); });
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

void read_time(Input input) {
  for (const bool is_duration : {false, true}) {
    const TimeInput time{.unit = {is_duration, 1000}, .missing = 0};
    double count = 0;
    attempt([&] { count = time.of_text(text_of(input)); });
    require(std::isfinite(count), "a time is a finite number");
  }
}

}  // namespace

Target target_named(std::string_view name) {
  static const std::map<std::string_view, Target> targets{
      {"rclib", [](Input input) { open_native(input, {.format = "rclib"}); }},
      {"grx", open_grx},
      // These two differ only in their seeds.
      {"catboost_cbm", open_catboost},
      {"catboost_json", open_catboost},
      {"rustyml", open_rustyml},
      {"rustyml_json", open_rustyml_json},
      {"rustyml_network", open_rustyml_network},
      {"xgboost_binary", [](Input input) { open_boosted(input, "xgboost"); }},
      {"xgboost_json", [](Input input) { open_boosted(input, "xgboost"); }},
      {"xgboost_ubjson", [](Input input) { open_boosted(input, "xgboost"); }},
      {"lightgbm", [](Input input) { open_boosted(input, "lightgbm"); }},
      {"safetensors", open_safetensors},
      {"pickle", open_pickle},
      {"pytorch_zip", open_pytorch_zip},
      {"pytorch_legacy", [](Input input) { open_arrays(input, "pytorch"); }},
      // These two differ only in their seeds.
      {"npy", [](Input input) { open_arrays(input, "numpy"); }},
      {"npz", [](Input input) { open_arrays(input, "numpy"); }},
      {"shard_index", read_shard_index},
      {"architecture", attach},
      {"csv", read_csv_text},
      {"documents", read_documents},
      {"time", read_time},
      {"arrow", read_arrow_column},
      {"fields", open_forged},
  };
  return targets.at(name);
}

}  // namespace modelkeep::fuzz
