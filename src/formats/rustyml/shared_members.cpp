#include "formats/rustyml/shared_members.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/dtype.h"
#include "core/text.h"

namespace modelkeep::rustyml {

Member positive_setting(std::string_view name, double fallback) {
  return setting(name, number(Range::above(0)), fallback);
}
Member max_iter_setting(std::size_t fallback) { return setting("max_iter", count(1), fallback); }
Member random_state_setting() { return setting("random_state", option(count())); }
Member n_iter_history() {
  // No fit runs this long, so a larger count is the bytes of a float in a file of another type.
  constexpr std::uint64_t max_iterations = std::uint64_t{1} << 48U;
  return history("n_iter", count_up_to(max_iterations), 0);
}

Member metric_member() {
  return setting("metric",
                 choice({{"Euclidean"}, {"Manhattan"}, {"Minkowski", {{"", number(Range::at_least(1))}}}}));
}

Value variant_for(Encoding& encoding, std::string_view field, const std::vector<std::string>& variants) {
  std::vector<std::string> lower;
  lower.reserve(variants.size());
  for (const std::string& variant : variants) lower.push_back(ascii_lower(variant));
  const std::vector<std::string_view> choices(lower.begin(), lower.end());
  const std::size_t chosen = encoding.fields.choice(field, choices, 0);
  const double power = encoding.fields.number("power", 2);
  return chosen + 1 == variants.size() ? make_variant(variants[chosen], power) : Value(variants[chosen]);
}

void decode_metric(Decoding& decoding) {
  const Value metric = decoding.take("metric");
  decoding.fields.set("metric", ascii_lower(variant_name(metric)));
  if (variant_name(metric) == "Minkowski") decoding.fields.set("power", variant_content(metric));
}

void encode_metric(Encoding& encoding) {
  encoding.members.set("metric", variant_for(encoding, "metric", {"Euclidean", "Manhattan", "Minkowski"}));
}

Tensor single(double value) { return Tensor(std::vector{value}); }

void decode_two_classes(Decoding& decoding, Tensor classes, std::string_view positive_when) {
  if (decoding.fitted) decoding.fields.set("classes", std::move(classes));
  decoding.fields.set("positive_when", positive_when);
}

bool has_classes(Encoding& encoding, double first) {
  const Tensor& classes = encoding.fields.tensor("classes");
  return is_real(classes.dtype()) && classes.to_doubles() == std::vector{first, 1.0};
}

void encode_two_classes(Encoding& encoding, double first, std::string_view positive_when) {
  const std::string_view rule = encoding.fields.text("positive_when", "score_above_zero");
  if (!encoding.fitted) return;
  if (!has_classes(encoding, first)) {
    const Tensor& classes = encoding.fields.tensor("classes");
    const std::string found =
        classes.size() == 2 ? fmt::format("{} and {}", element_text(classes, 0), element_text(classes, 1))
                            : fmt::format("{} classes", classes.size());
    encoding.fields.fail("classes", expected_found(fmt::format("the two classes {} and 1", first), found));
  }
  if (rule != positive_when) {
    encoding.warnings.push_back(fmt::format(
        "positive_when is {} here and {} in RustyML, so a row exactly on the boundary may change class", rule,
        positive_when));
  }
}

void check_labels(const Record& members, std::string_view name, std::int64_t min, std::size_t end) {
  const Tensor labels = whole_numbers(members.at(name).tensor());
  for (const std::int64_t label : labels.values<std::int64_t>()) {
    if (label >= min && std::cmp_less(label, end)) continue;
    throw InvalidInput(fmt::format("expected values from {} and below {}, found {}", min, end, label),
                       {.field = std::string(name)});
  }
}

std::vector<std::int64_t> rows_per_center(std::span<const std::int64_t> labels, std::size_t centers) {
  std::vector<std::int64_t> counts(centers);
  for (const std::int64_t label : labels) {
    if (label >= 0 && std::cmp_less(label, centers)) ++counts[static_cast<std::size_t>(label)];
  }
  return counts;
}

std::vector<std::size_t> order_or_identity(std::span<const std::int64_t> stored, std::size_t size) {
  std::vector<std::size_t> identity(size);
  std::iota(identity.begin(), identity.end(), std::size_t{0});
  std::vector<std::size_t> order(stored.begin(), stored.end());
  std::vector<std::size_t> sorted = order;
  std::ranges::sort(sorted);
  return sorted == identity ? order : identity;
}

std::span<const std::int64_t> origin_integers(const Record& origin, std::string_view name) {
  const Value* value = origin.find(name);
  if (value == nullptr || value->type() != ValueType::tensor || value->tensor().dtype() != DType::i64)
    return {};
  return value->tensor().values<std::int64_t>();
}

}  // namespace modelkeep::rustyml
