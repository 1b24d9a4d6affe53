#include "formats/xgboost/wrapper.h"

#include <cmath>

#include "core/error_place.h"
#include "core/text.h"

namespace modelkeep::xgboost {
namespace {

Tensor read_labels(JsonNode list) {
  const std::vector<JsonNode> items = list.items();
  const auto collect = [&](const auto& read) {
    std::vector<decltype(read(list))> labels;
    labels.reserve(items.size());
    for (const JsonNode item : items) labels.push_back(read(item));
    return Tensor(std::move(labels));
  };
  const std::optional<JsonType> type = list.number_type();
  if (type == JsonType::boolean) return collect([](JsonNode item) { return item.number() != 0; });
  if (type == JsonType::real) return collect([](JsonNode item) { return item.number(); });
  // From 2^53 on, a label may have been rounded on reading.
  constexpr std::int64_t largest = (std::int64_t{1} << 53) - 1;
  if (type) return collect([](JsonNode item) { return item.integer(-largest, largest); });
  return collect([](JsonNode item) { return std::string(item.text()); });
}

std::optional<JsonNode> find_setting(JsonNode settings, std::string_view name) {
  const std::optional<JsonNode> setting = settings.find(name);
  return setting && !setting->is(JsonType::null) ? setting : std::nullopt;
}

Wrapper read_wrapper(JsonNode settings) {
  Wrapper wrapper;
  // Until 1.2 the class is named, such as "XGBRFClassifier", and then the sort, such as "classifier".
  for (const std::string_view key : {"type", "_estimator_type"}) {
    const std::optional<JsonNode> type = find_setting(settings, key);
    const std::string name = type ? ascii_lower(type->text()) : "";
    if (name.ends_with("classifier")) wrapper.role = Wrapper::Role::classifier;
    if (name.ends_with("regressor")) wrapper.role = Wrapper::Role::regressor;
  }
  if (const auto classes = find_setting(settings, "classes_")) wrapper.classes = read_labels(*classes);
  if (const auto missing = find_setting(settings, "missing"); missing && !std::isnan(missing->number()))
    wrapper.missing = missing->number();
  if (const auto parallel = find_setting(settings, "num_parallel_tree"))
    wrapper.parallel_trees = static_cast<std::size_t>(parallel->integer(1, INT32_MAX));
  return wrapper;
}

}  // namespace

std::optional<Wrapper> find_wrapper(const Booster& booster) {
  const auto found = booster.attributes.find("scikit_learn");
  if (found == booster.attributes.end()) return std::nullopt;
  try {
    return read_wrapper(read_json_document(found->second).root());
  } catch (Error& error) {
    error.relocate({.field = error.place().field});
    nest_field(error, "attributes.scikit_learn");
    throw;
  }
}

}  // namespace modelkeep::xgboost
