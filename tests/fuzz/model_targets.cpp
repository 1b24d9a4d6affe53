#include "fuzz/model_targets.h"

#include <algorithm>
#include <optional>

#include "fuzz/exercise.h"

namespace modelkeep::fuzz {
namespace {

/// A boosted model has no byte-exact round trip, but what is written for XGBoost must open again.
void run_boosted(Input input, const char* format) {
  for (const char* type : {"", "codes"}) {
    const std::optional<Model> model = try_load(input, {.format = format, .type = type});
    if (!model) continue;
    exercise(*model);
    Bytes written;
    const SaveOptions options{.format = "xgboost", .version = one_of(input, {"json", "ubj"})};
    if (attempt([&] { written = save_to_bytes(*model, options); }))
      require(try_load(written, {}).has_value(), "a converted model opens");
    if (model->kind() != "pipeline") break;
  }
  if (const auto fewer = try_load(input, {.rounds = one_of(input, {"1", "best", "all"})}))
    run_methods(*fewer);
}

std::optional<Model> load_and_stream(Input input, const char* format) {
  std::optional<Model> model = try_load(input, {.format = format});
  exercise_streaming(input, format, model);
  return model;
}

}  // namespace

bool decodes(const Format& format, Input input, const LoadOptions& options) {
  const Source source(input, "");
  return attempt([&] {
    (void)format.match(source);
    return format.decode(source, options);
  });
}

bool parse_safetensors(Input input) {
  return decodes(safetensors_format(), input, {.recover = one_of(input, {false, false, false, true})});
}

void run_native(Input input, const Model& model, const char* format) {
  const Model carried = load(save_to_bytes(model));
  require(std::ranges::equal(save_to_bytes(carried, {.format = format}), input),
          "a file comes back byte for byte");
  exercise(model);
}

void run_catboost(Input input) {
  if (const std::optional<Model> model = try_load(input, {.format = "catboost"})) exercise(*model);
}

void run_grx(Input input) {
  if (const auto model = load_and_stream(input, "grx")) run_native(input, *model, "grx");
}

void run_lightgbm(Input input) { run_boosted(input, "lightgbm"); }

void run_rclib(Input input) {
  if (const std::optional<Model> model = try_load(input, {.format = "rclib"}))
    run_native(input, *model, "rclib");
}

void run_safetensors(Input input) {
  std::optional<Model> model = load_and_stream(input, "safetensors");
  if (!model) model = try_load(input, {.format = "safetensors", .recover = true});
  if (model) exercise(*model);
}

void run_xgboost(Input input) { run_boosted(input, "xgboost"); }

}  // namespace modelkeep::fuzz
