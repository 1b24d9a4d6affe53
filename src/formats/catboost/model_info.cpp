#include "formats/catboost/model_info.h"

#include <fmt/format.h>

#include "modelkeep/error.h"

namespace modelkeep::catboost {

std::string_view ModelInfo::text(std::string_view key) const {
  const auto found = values_.find(key);
  const auto* text = found == values_.end() ? nullptr : std::get_if<std::string_view>(&found->second);
  return text != nullptr ? *text : std::string_view();
}

std::optional<JsonNode> ModelInfo::json(std::string_view key) {
  const auto found = values_.find(key);
  if (found == values_.end()) return std::nullopt;
  if (const auto* node = std::get_if<JsonNode>(&found->second)) return *node;
  if (text(key).empty()) return std::nullopt;
  try {
    if (!parsed_.contains(key)) parsed_.emplace(found->first, read_json_document(text(key)));
  } catch (Error& error) {
    error.relocate({.field = fmt::format("model_info.{}", key)});
    throw;
  }
  return parsed_.at(key).root();
}

std::string_view ModelInfo::trained_loss() {
  const std::optional<JsonNode> parameters = json("params");
  const std::optional<JsonNode> loss = parameters ? parameters->find("loss_function") : std::nullopt;
  return loss ? (*loss)["type"].text() : std::string_view();
}

std::string_view ModelInfo::loss() {
  if (const std::string_view trained = trained_loss(); !trained.empty()) return trained;
  const std::optional<JsonNode> loss = json("loss_function");
  return loss ? (*loss)["type"].text() : std::string_view();
}

std::string_view ModelInfo::release() const {
  constexpr std::string_view marker = "Branch: tags/v";
  std::string_view build = text("catboost_version_info");
  const std::size_t start = build.find(marker);
  if (start == std::string_view::npos) return {};
  build.remove_prefix(start + marker.size());
  return build.substr(0, build.find_first_not_of("0123456789."));
}

std::optional<std::size_t> ModelInfo::best_round(std::size_t trees) {
  // The history is long, and most models were trained without a validation set.
  if (text("training").find("\"best_iteration\"") == std::string_view::npos) return std::nullopt;
  const std::optional<JsonNode> metrics = json("training")->find("metrics");
  const std::optional<JsonNode> best = metrics ? metrics->find("best_iteration") : std::nullopt;
  const std::optional<JsonNode> history = metrics ? metrics->find("learn_metrics_history") : std::nullopt;
  if (!best || !history || !best->is(JsonType::integer)) return std::nullopt;
  // Iterations count from the start of the last training, which may have continued from another model. So
  // trust the number only if the model ends there, or has exactly the trees of that training.
  const double round = best->number() + 1;
  if (round < 1 || round > static_cast<double>(trees)) return std::nullopt;
  const auto count = static_cast<std::size_t>(round);
  return count == trees || history->items().size() == trees ? std::optional(count) : std::nullopt;
}

}  // namespace modelkeep::catboost
