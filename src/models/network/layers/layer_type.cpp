#include "models/network/layers/layer_type.h"

#include <algorithm>

namespace modelkeep::network {

std::vector<std::string> LayerType::settings() const {
  std::vector<std::string> names = unstored;
  names.insert(names.end(), other.begin(), other.end());
  for (const WeightName& weight : weights) {
    if (!weight.toggle.empty()) names.push_back(weight.toggle);
  }
  return names;
}

bool LayerType::accepts(std::string_view key) const {
  // This one is not listed, since it is no setting of any library's. It keeps an old release's arithmetic.
  if (key == "softmax_limit") return name == "Softmax" || accepts("activation");
  return key == "type" || key == "name" || key == "weights" || std::ranges::count(settings(), key) > 0;
}

std::vector<std::string> LayerType::weight_names(const Record& settings) const {
  std::vector<std::string> names;
  for (const WeightName& weight : weights) {
    const Value* toggle = weight.toggle.empty() ? nullptr : settings.find(weight.toggle);
    if (toggle == nullptr || *toggle != Value(false)) names.push_back(weight.name);
  }
  return names;
}

}  // namespace modelkeep::network
