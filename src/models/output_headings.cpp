#include "models/output_headings.h"

#include <fmt/format.h>

#include <optional>
#include <string_view>

#include "core/text.h"

namespace modelkeep {
namespace {

std::vector<std::string> numbered(std::string_view stem, std::size_t count) {
  if (count == 1) return {std::string(stem)};
  std::vector<std::string> names;
  for (std::size_t i = 0; i < count; ++i) names.push_back(fmt::format("{}_{}", stem, i));
  return names;
}

/// A heading for each class. With two classes there may be a single column, which is about the second.
std::vector<std::string> by_class(std::string_view stem, const Signature& signature, std::size_t count) {
  const std::optional<Tensor>& classes = signature.classes;
  const bool column_per_output = count > 1 && signature.prediction.width == count;
  if (!classes || column_per_output || (classes->size() != count && (count != 1 || classes->size() != 2)))
    return numbered(stem, count);
  std::vector<std::string> names;
  for (std::size_t i = classes->size() - count; i < classes->size(); ++i) {
    names.push_back(fmt::format("{}_{}", stem, element_text(*classes, i)));
  }
  return names;
}

}  // namespace

std::vector<std::string> output_headings(const Predictor& predictor, const Signature& signature,
                                         Method method, std::size_t width, const StoredNames& stored) {
  const auto named_or_numbered = [width](const std::vector<std::string>& names, std::string_view stem) {
    return names.size() == width ? names : numbered(stem, width);
  };
  switch (method) {
    case Method::predict: return named_or_numbered(stored.targets, "prediction");
    case Method::predict_proba: return by_class("proba", signature, width);
    case Method::decision_function: return by_class("decision", signature, width);
    case Method::transform: return named_or_numbered(predictor.transformed_names(stored.inputs), "transform");
    case Method::inverse_transform: return named_or_numbered(stored.inputs, "inverse");
    case Method::score_samples:
    case Method::score: break;
  }
  return numbered("score", width);
}

}  // namespace modelkeep
