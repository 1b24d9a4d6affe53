#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "io/json_document.h"

namespace modelkeep::catboost {

/// The named texts that CatBoost saves beside the trees. Many are JSON, such as the training parameters. A
/// .cbm file holds those as text, and a JSON file holds some of them as a part of itself.
class ModelInfo {
 public:
  /// What `value` points into must outlive this.
  void add(std::string_view key, std::variant<std::string_view, JsonNode> value) {
    values_.emplace(key, value);
  }

  /// Empty if it is absent, or is not text.
  [[nodiscard]] std::string_view text(std::string_view key) const;
  /// Nothing if it is absent or empty. The node is valid while this lives.
  [[nodiscard]] std::optional<JsonNode> json(std::string_view key);

  /// The loss under which the model was trained. Empty if the file does not say, as a sum of models may not.
  [[nodiscard]] std::string_view trained_loss();
  /// The same, or else the loss that the parts of a sum of models agree on.
  [[nodiscard]] std::string_view loss();
  /// The release of CatBoost that trained the model, such as "1.2.10". Empty if the file does not say.
  [[nodiscard]] std::string_view release() const;
  /// How many of the model's `trees` did best on the validation set, if the file tells.
  [[nodiscard]] std::optional<std::size_t> best_round(std::size_t trees);

 private:
  std::map<std::string_view, std::variant<std::string_view, JsonNode>> values_;
  std::map<std::string_view, JsonDocument> parsed_;
};

}  // namespace modelkeep::catboost
