#include "fuzz/field_targets.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/text.h"
#include "fuzz/exercise.h"
#include "fuzz/forge.h"
#include "modelkeep/sequential.h"
#include "models/network/architecture.h"
#include "support/files.h"
#include "support/models.h"

namespace modelkeep::fuzz {
namespace {

/// The model at a path under tests/fixtures, or null if there is none.
const Model* fixture_named(std::string_view name) {
  static auto models = [] {
    std::map<std::string, std::optional<Model>, std::less<>> unopened;
    const std::filesystem::path folder = testing::fixture_path("");
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder))
      unopened[entry.path().lexically_relative(folder)];
    return unopened;
  }();
  const auto found = models.find(name);
  if (found == models.end()) return nullptr;
  std::optional<Model>& model = found->second;
  if (!model) attempt([&] { model = load(testing::fixture_path(name)); });
  return model ? &*model : nullptr;
}

/// Null if the text is no JSON object, since it would then be taken for a path.
const Model* weights_for(const Titled& input) {
  return text_of(input.rest).starts_with('{') ? fixture_named(input.title) : nullptr;
}

/// The words that an error offers in place of the text "?".
std::vector<std::string> choices_in(std::string_view problem) {
  constexpr std::string_view start = "expected ";
  const std::size_t end = problem.find(R"(, found "?")");
  if (!problem.starts_with(start) || end == std::string_view::npos) return {};
  std::vector<std::string> words(1);
  for (const char letter : problem.substr(start.size(), end - start.size())) {
    if (letter == ' ') words.emplace_back();
    if (letter != ' ' && letter != ',') words.back() += letter;
  }
  return words;
}

std::optional<Model> forged_model(Input input) {
  static const SpareFields spares(testing::models_of_every_kind());
  const Titled titled(input);
  const Model* original = fixture_named(titled.title);
  if (original == nullptr) original = fixture_named("portable/" + std::string(titled.title));
  if (original == nullptr) return std::nullopt;
  std::optional<Model> model;
  const auto open_with = [&](std::string_view word) {
    model = Model(original->kind(), forge(original->fields(), titled.rest, spares, word));
  };
  // Random letters would never spell one of a setting's choices, but the error for a wrong one lists them.
  attempt([&] {
    try {
      open_with("?");
    } catch (const UnsupportedFormat& error) {
      const std::vector<std::string> choices = choices_in(error.problem());
      if (choices.empty()) throw;
      open_with(choices[position_for(input, choices.size())]);
    }
  });
  return model;
}

}  // namespace

bool parse_architecture(Input input) {
  const Titled titled(input);
  const Model* weights = weights_for(titled);
  return weights != nullptr &&
         attempt([&] { return attach_architecture(*weights, std::string(text_of(titled.rest))); });
}

void run_architecture(Input input) {
  const Titled titled(input);
  const Model* weights = weights_for(titled);
  if (weights == nullptr) return;
  const std::string json(text_of(titled.rest));
  std::optional<Model> model;
  attempt([&] { model = attach_architecture(*weights, json); });
  if (model) exercise(*model);
  attempt([&] {
    Sequential network = Sequential::from_architecture(json);
    const LoadReport report = network.set_partial_weights(*weights);
    if (report.missing.empty()) exercise(network.model());
  });
}

bool parse_forged(Input input) { return forged_model(input).has_value(); }

void run_forged(Input input) {
  const std::optional<Model> model = forged_model(input);
  // Saving does not depend on the kind, so most of the time goes to running.
  if (model) position_for(input, 8) == 0 ? exercise(*model) : run_methods(*model);
}

}  // namespace modelkeep::fuzz
