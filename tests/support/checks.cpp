#include "support/checks.h"

#include <algorithm>
#include <cmath>

#include "core/dtype.h"
#include "core/text.h"

namespace modelkeep::testing {

::testing::AssertionResult all_close(std::span<const double> found, std::span<const double> expected,
                                     double tolerance) {
  if (found.size() != expected.size()) {
    return ::testing::AssertionFailure()
           << "expected " << expected.size() << " values, found " << found.size();
  }
  for (std::size_t i = 0; i < found.size(); ++i) {
    if (found[i] == expected[i] || (std::isnan(found[i]) && std::isnan(expected[i]))) continue;
    const double allowed = tolerance * std::max(1.0, std::abs(expected[i]));
    if (std::isfinite(expected[i]) && std::abs(found[i] - expected[i]) <= allowed) continue;
    return ::testing::AssertionFailure()
           << "value " << i << ": expected " << expected[i] << ", found " << found[i];
  }
  return ::testing::AssertionSuccess();
}

std::vector<double> flatten_numbers(const Value& value) {
  if (value.type() == ValueType::text) return {std::stod(value.text())};
  if (value.type() != ValueType::list) return {value.number()};
  std::vector<double> numbers;
  for (const Value& item : value.list()) {
    for (const double number : flatten_numbers(item)) numbers.push_back(number);
  }
  return numbers;
}

}  // namespace modelkeep::testing

namespace modelkeep {

void PrintTo(const Value& value, std::ostream* out) {
  if (value.type() == ValueType::record) return PrintTo(value.record(), out);
  if (value.type() == ValueType::tensor) return PrintTo(value.tensor(), out);
  *out << value_text(value);
}

void PrintTo(const Tensor& tensor, std::ostream* out) {
  *out << tensor_text(tensor);
  if (!is_real(tensor.dtype()) && tensor.dtype() != DType::text) return;
  for (std::size_t i = 0; i < std::min<std::size_t>(tensor.size(), 8); ++i)
    *out << ' ' << element_text(tensor, i);
}

void PrintTo(const Record& record, std::ostream* out) {
  *out << '{';
  for (const Field& field : record) {
    *out << (&field == record.begin() ? "" : ", ") << field.name << ": ";
    PrintTo(field.value, out);
  }
  *out << '}';
}

}  // namespace modelkeep
