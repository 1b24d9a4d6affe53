#include "models/classical/learned.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "core/text.h"
#include "kernels/row_math.h"

namespace modelkeep {

std::vector<double> middle_of(const StoredMatrix& points) {
  std::vector<double> middle(points.columns);
  for (std::size_t i = 0; i < points.size(); ++i)
    middle[i % points.columns] += points.values[i] / static_cast<double>(points.rows);
  return middle;
}

const Tensor& finite_tensor(Fields& fields, std::string_view name, const Shape& shape) {
  const Tensor& tensor = fields.tensor(name, DType::f64, shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == any_extent && tensor.shape()[axis] == 0) fields.refuse(name, "at least one value");
  }
  const auto values = tensor.values<double>();
  if (!kernels::all_below(values.data(), values.size(), std::numeric_limits<double>::infinity())) {
    const auto bad = std::ranges::find_if(values, [](double value) { return !std::isfinite(value); });
    refuse_element(fields, name, static_cast<std::size_t>(bad - values.begin()), "a finite number");
  }
  return tensor;
}

std::span<const double> finite_vector(Fields& fields, std::string_view name, std::size_t length) {
  return finite_tensor(fields, name, {length}).values<double>();
}

StoredMatrix finite_matrix(Fields& fields, std::string_view name, std::size_t rows, std::size_t columns) {
  const Tensor& tensor = finite_tensor(fields, name, {rows, columns});
  return {tensor.values<double>().data(), tensor.shape()[0], tensor.shape()[1]};
}

const double* optional_finite(Fields& fields, std::string_view name, const Shape& shape) {
  return fields.has(name) ? finite_tensor(fields, name, shape).values<double>().data() : nullptr;
}

StoredMatrix point_matrix(Fields& fields, std::string_view name) {
  const Shape& shape = fields.tensor(name, DType::f64, {any_extent, any_extent}).shape();
  if (shape[0] == 0 && shape[1] > max_features)
    fields.refuse(name, fmt::format("at most {} features", max_features));
  return shape[0] == 0 ? StoredMatrix{.columns = shape[1]} : finite_matrix(fields, name);
}

std::optional<std::size_t> output_axis(Fields& fields, std::string_view name) {
  const Shape& shape = fields.tensor(name).shape();
  if (shape.size() != 2) return std::nullopt;
  if (shape[1] == 0) fields.refuse(name, "at least one output");
  return shape[1];
}

Shape with_output_axis(std::size_t rows, std::optional<std::size_t> outputs) {
  return outputs ? Shape{rows, *outputs} : Shape{rows};
}

std::vector<std::size_t> group_offsets(Fields& fields, std::string_view name, std::size_t length,
                                       std::size_t least, std::size_t total) {
  std::vector<std::size_t> offsets{0};
  for (const std::int64_t size : fields.tensor(name, DType::i64, {length}).values<std::int64_t>()) {
    const std::size_t left = total - offsets.back();
    if (std::cmp_less(size, least) || std::cmp_greater(size, left)) {
      refuse_element(fields, name, offsets.size() - 1,
                     fmt::format("at least {} and at most the {} that remain", least, left));
    }
    offsets.push_back(offsets.back() + static_cast<std::size_t>(size));
  }
  if (offsets.back() != total) {
    fields.fail(name, expected_found(fmt::format("a sum of {}", total), std::to_string(offsets.back())));
  }
  return offsets;
}

void refuse_element(Fields& fields, std::string_view name, std::size_t index, std::string_view expected) {
  const Tensor& tensor = fields.tensor(name);
  const std::size_t columns = tensor.shape().back();
  const std::string place = tensor.rank() == 2
                                ? fmt::format("{}[{}, {}]", name, index / columns, index % columns)
                                : fmt::format("{}[{}]", name, index);
  fields.fail(place, expected_found(expected, element_text(tensor, index)));
}

std::unique_ptr<Predictor> unfitted(const Fields& fields) {
  const Value* origin = fields.source().find("origin");
  const bool has_origin = origin != nullptr && origin->type() == ValueType::record;
  const Value* reason = has_origin ? origin->record().find("cannot_run") : nullptr;
  if (reason != nullptr && reason->type() == ValueType::text && !reason->text().empty())
    return not_runnable(reason->text());
  return not_runnable(
      "this model was saved before it was fitted, so it has settings but nothing to predict with");
}

}  // namespace modelkeep
